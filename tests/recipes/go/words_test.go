package words

import (
	"fmt"
	"math/rand"
	"testing"
)

func TestCount(t *testing.T) {
	if Count("a b a") != 2 {
		t.Fatal("a repeated word must count once")
	}
}

func BenchmarkCount(b *testing.B) {
	text := fmt.Sprint(rand.Perm(2000))
	for i := 0; i < b.N; i++ {
		Count(text)
	}
}
