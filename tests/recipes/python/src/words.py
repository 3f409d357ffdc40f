def count(text):
    seen = []
    for word in text.split():
        if word not in seen:
            seen.append(word)
    return len(seen)
