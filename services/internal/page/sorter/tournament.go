package sorter

import (
	"encoding/binary"
	"math"
)

// An entry stands for the next tag of a source, as it differs from an earlier tag. From its top, it has a byte that
// falls with the number of words that the two share, the first word that they do not, and the source. So of two entries
// against the same earlier tag the lower has the lower tag, and the other holds against that one as well.
// This is offset-value coding: most rows are merged without a look at their keys, however long those are.
type entry uint64

const (
	wordSize   = 6
	sourceBits = 8
	// Tags that share mostWords have entries that tie.
	mostWords = 0xfe
	// ended is the entry of a source with no more rows.
	ended entry = math.MaxUint64 >> sourceBits << sourceBits
)

func entryOf(tag []byte, shared, source int) entry {
	words := uint(shared) / wordSize
	if words >= mostWords {
		return entry(source)
	}
	rest := tag[words*wordSize:]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return entry(mostWords-words)<<56 | entry(binary.BigEndian.Uint64(rest)>>16<<sourceBits) | entry(source)
}

func (e entry) source() int { return int(uint8(e)) }

// tournament finds the source with the lowest tag. It is a tree of losers.
type tournament struct {
	// heads has each source's next tag, or nil.
	heads [][]byte
	// entries has the winner, and then the loser of each match, against its winner.
	entries []entry
}

func newTournament(heads [][]byte) *tournament {
	t := &tournament{heads: heads, entries: make([]entry, max(len(heads), 1))}
	if t.entries[0] = ended; len(heads) > 0 {
		t.entries[0] = t.play(1)
	}
	return t
}

func (t *tournament) play(match int) (winner entry) {
	if source := match - len(t.heads); source >= 0 {
		return t.enter(source, nil)
	}
	winner, t.entries[match] = t.decide(t.play(2*match), t.play(2*match+1))
	return winner
}

func (t *tournament) enter(source int, previous []byte) entry {
	if head := t.heads[source]; head != nil {
		return entryOf(head, sharedPrefix(previous, head), source)
	}
	return ended | entry(source)
}

// winner reports false once all sources have ended.
func (t *tournament) winner() (source int, ok bool) {
	return t.entries[0].source(), t.entries[0] < ended
}

// replace gives the winner its next tag, or nil. The previous one must still be intact.
func (t *tournament) replace(head []byte) {
	source := t.entries[0].source()
	previous := t.heads[source]
	t.heads[source] = head
	winner, entries := t.enter(source, previous), t.entries
	for match := uint(len(t.heads)+source) / 2; match > 0; match /= 2 {
		if other := entries[match]; (winner^other)>>sourceBits != 0 {
			winner, entries[match] = min(winner, other), max(winner, other)
		} else {
			winner, entries[match] = t.decide(winner, other)
		}
	}
	entries[0] = winner
}

func (t *tournament) decide(a, b entry) (winner, loser entry) {
	if (a^b)>>sourceBits != 0 || a >= ended {
		return min(a, b), max(a, b)
	}
	low, high := t.heads[a.source()], t.heads[b.source()]
	shared := sharedPrefix(low, high)
	if shared < min(len(low), len(high)) && low[shared] > high[shared] {
		a, b, high = b, a, low
	}
	return a, entryOf(high, shared, b.source())
}
