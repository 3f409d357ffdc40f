package main

import (
	"fmt"
	"os"
	"words"
)

func main() {
	text := "a b a " + os.Getenv("AUTORESEARCH_SEED")
	fmt.Println(text, words.Count(text))
}
