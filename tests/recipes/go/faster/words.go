package words

import "strings"

func Count(text string) int {
	seen := map[string]bool{}
	for _, word := range strings.Fields(text) {
		seen[word] = true
	}
	return len(seen)
}
