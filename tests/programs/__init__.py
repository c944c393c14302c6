"""nodelag and nodelagd against captures and real peers."""
