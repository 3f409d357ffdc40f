from words import count

print(count(" ".join(map(str, range(3000)))))
