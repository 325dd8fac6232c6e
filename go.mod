module sandchain

go 1.26
