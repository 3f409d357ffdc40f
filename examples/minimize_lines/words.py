def most_common_words(text: str, limit: int) -> list[tuple[str, int]]:
    """The commonest runs of letters, in lower case, with their counts. Ties are in alphabetical order."""
    words = []
    current = ""
    for character in text:
        if character.isalpha():
            current = current + character.lower()
        else:
            if current != "":
                words.append(current)
            current = ""
    if current != "":
        words.append(current)
    counts = {}
    for word in words:
        if word in counts:
            counts[word] = counts[word] + 1
        else:
            counts[word] = 1
    result = []
    while len(result) < limit and len(counts) > 0:
        best = None
        for word in counts:
            if best is None or counts[word] > counts[best] or (counts[word] == counts[best] and word < best):
                best = word
        result.append((best, counts[best]))
        del counts[best]
    return result
