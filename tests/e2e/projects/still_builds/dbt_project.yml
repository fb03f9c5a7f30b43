name: shop
profile: lab
