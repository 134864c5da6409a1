//go:build !purego

package rle

import "golang.org/x/sys/cpu"

const (
	// widestUnpacked fits in four bytes at any bit, and four of widestPacked in a word.
	widestUnpacked, widestPacked = 25, 16
	laneSize                     = 16
)

// lanes says where a group's codes are, when one lane is loaded from its start and the other from its middle.
type lanes struct {
	bytes  [group][4]uint8
	shifts [group]uint32
}

var lanesByWidth = func() (all [widestUnpacked + 1]lanes) {
	for width := range all {
		for i := range group {
			bit := i*width - i/4*(width/2)*8
			first := uint8(bit / 8)
			all[width].bytes[i], all[width].shifts[i] = [4]uint8{first, first + 1, first + 2, first + 3}, uint32(bit%8)
		}
	}
	return all
}()

func unpackVector(dst []uint32, src []byte, width uint) (done int, highest uint32) {
	reach := int(width/2) + laneSize
	if !cpu.X86.HasAVX2 || width > widestUnpacked || len(dst) < group || len(src) < reach {
		return 0, 0
	}
	groups := len(dst) / group
	if (groups-1)*int(width)+reach > len(src) {
		groups = (len(src)-reach)/int(width) + 1
	}
	return groups * group, unpackAVX2(&dst[0], &src[0], groups, width, &lanesByWidth[width])
}

func packVector(out []byte, codes []uint32, width uint) bool {
	groups := len(codes) / group
	if !cpu.X86.HasAVX2 || width > widestPacked || groups == 0 {
		return false
	}
	_ = out[(groups-1)*int(width)+packSlack-1]
	packAVX2(&out[0], &codes[0], groups, width)
	return true
}

func mixedVector(codes []uint32) (count int, ok bool) {
	if !cpu.X86.HasAVX2 || len(codes) < group {
		return 0, false
	}
	return mixedAVX2(&codes[0], len(codes)/group*group), true
}

//go:noescape
func unpackAVX2(dst *uint32, src *byte, groups int, width uint, lanes *lanes) (highest uint32)

//go:noescape
func packAVX2(out *byte, codes *uint32, groups int, width uint)

//go:noescape
func mixedAVX2(codes *uint32, count int) int
