def count(text):
    return len(set(text.split()))
