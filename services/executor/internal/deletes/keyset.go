package deletes

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
)

// A slot is 0 when empty. Otherwise it has the top of its key's hash, and where the entry lies in the arena.
const (
	offsetBits   = 16
	blockBits    = 24
	addressMask  = 1<<(offsetBits+blockBits) - 1
	occupied     = 1 << 63
	blockSize    = 1 << offsetBits
	initialSlots = 1 << 10
	sequenceSize = 8
)

// keySet maps keys to the highest sequence number given for them. Unlike a Go map it knows its size in bytes,
// holds no pointers for the collector to follow, and keeps its memory when it is reset.
type keySet struct {
	seed  maphash.Seed
	slots []uint64
	count int
	// Each entry of the arena is a sequence number, a key's length and the key.
	blocks [][]byte
	// used is the number of blocks in use, and blockBytes the capacity of all.
	used       int
	blockBytes int64
}

func newKeySet() *keySet {
	return &keySet{seed: maphash.MakeSeed(), slots: make([]uint64, initialSlots)}
}

func (s *keySet) entry(slot uint64) (key, sequence []byte) {
	entry := s.blocks[slot&addressMask>>offsetBits][slot&(blockSize-1):]
	length, width := binary.Uvarint(entry[sequenceSize:])
	return entry[sequenceSize+width:][:length], entry[:sequenceSize]
}

// find returns the key's slot, or the empty one where it belongs, and the tag that the slot would have.
func (s *keySet) find(key []byte) (slot *uint64, tag uint64) {
	hash := maphash.Bytes(s.seed, key)
	tag = hash&^addressMask | occupied
	for i := hash; ; i++ {
		if slot = &s.slots[i&uint64(len(s.slots)-1)]; *slot == 0 {
			return slot, tag
		}
		if *slot&^addressMask == tag {
			if held, _ := s.entry(*slot); bytes.Equal(held, key) {
				return slot, tag
			}
		}
	}
}

func (s *keySet) get(key []byte) (sequence int64, found bool) {
	slot, _ := s.find(key)
	if *slot == 0 {
		return 0, false
	}
	_, held := s.entry(*slot)
	return int64(binary.LittleEndian.Uint64(held)), true
}

// add returns false, and changes nothing, if a new key would take the set past limit bytes. An empty set takes any key.
func (s *keySet) add(key []byte, sequence, limit int64) bool {
	slot, tag := s.find(key)
	if *slot != 0 {
		_, held := s.entry(*slot)
		binary.LittleEndian.PutUint64(held, uint64(max(sequence, int64(binary.LittleEndian.Uint64(held)))))
		return true
	}
	size, slots := sequenceSize+binary.MaxVarintLen32+len(key), len(s.slots)
	mustGrow := s.count >= slots/4*3
	if mustGrow {
		slots *= 3 // The old slots live on while the new ones fill.
	}
	needsBlock := s.used == 0 || len(s.blocks[s.used-1])+size > blockSize
	need := s.blockBytes + 8*int64(slots)
	if needsBlock && (s.used == len(s.blocks) || size > blockSize) {
		need += int64(max(size, blockSize))
	}
	if s.count > 0 && need > limit && (mustGrow || need > s.blockBytes+8*int64(slots)) {
		return false
	}
	if needsBlock {
		s.nextBlock(size)
	}
	block := s.blocks[s.used-1]
	*slot = tag | uint64(s.used-1)<<offsetBits | uint64(len(block))
	s.blocks[s.used-1] = append(binary.AppendUvarint(binary.LittleEndian.AppendUint64(block, uint64(sequence)), uint64(len(key))), key...)
	if s.count++; mustGrow {
		s.grow()
	}
	return true
}

// nextBlock gives a key that is larger than a block one of its own.
func (s *keySet) nextBlock(size int) {
	if s.used == len(s.blocks) {
		s.blocks = append(s.blocks, nil)
	}
	if held := cap(s.blocks[s.used]); held < size {
		s.blocks[s.used] = make([]byte, 0, max(size, blockSize))
		s.blockBytes += int64(cap(s.blocks[s.used]) - held)
	}
	s.blocks[s.used] = s.blocks[s.used][:0]
	s.used++
}

func (s *keySet) grow() {
	old := s.slots
	s.slots = make([]uint64, 2*len(old))
	for _, held := range old {
		if held != 0 {
			key, _ := s.entry(held)
			slot, _ := s.find(key)
			*slot = held
		}
	}
}

func (s *keySet) all() iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		for _, slot := range s.slots {
			if slot == 0 {
				continue
			}
			if key, sequence := s.entry(slot); !yield(key, int64(binary.LittleEndian.Uint64(sequence))) {
				return
			}
		}
	}
}

func (s *keySet) reset() {
	clear(s.slots)
	s.count, s.used = 0, 0
}
