nodelag(1)
