nodelagd(8)
