package redact

import (
	"iter"
	"slices"
)

// index finds all needles in one pass over a text, however many there are. Unlike an automaton, it
// takes a new needle at no cost, which matters because secrets are learnt while output is written.
type index struct {
	reaches map[string]reach
	// lengths has those of the needles that start with the same bytes.
	lengths map[[minWord]byte][]int
	// starts has a bit for each pair of bytes with which a needle starts. It spares most look-ups.
	starts *[256][32]byte
}

func (x *index) add(needle string, r reach) {
	if x.reaches == nil {
		x.reaches = map[string]reach{}
		x.lengths = map[[minWord]byte][]int{}
		x.starts = &[256][32]byte{}
	}
	x.reaches[needle] = max(x.reaches[needle], r)
	if len(needle) < minWord {
		return
	}
	start := [minWord]byte([]byte(needle[:minWord]))
	if !slices.Contains(x.lengths[start], len(needle)) {
		x.lengths[start] = append(x.lengths[start], len(needle))
	}
	x.starts[start[0]][start[1]/8] |= 1 << (start[1] % 8)
}

// find yields each occurrence of a needle. A needle shorter than a word is found only as the whole text.
func (x *index) find(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		if r, ok := x.reaches[text]; ok && len(text) < minWord {
			yield(span{0, len(text), r})
		}
		for from := 0; x.starts != nil && from+minWord <= len(text); from++ {
			start := [minWord]byte{text[from], text[from+1], text[from+2]}
			if x.starts[start[0]][start[1]/8]&(1<<(start[1]%8)) == 0 {
				continue
			}
			for _, length := range x.lengths[start] {
				to := from + length
				if to > len(text) {
					continue
				}
				if r, ok := x.reaches[text[from:to]]; ok && !yield(span{from, to, r}) {
					return
				}
			}
		}
	}
}
