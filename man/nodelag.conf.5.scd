nodelag.conf(5)
