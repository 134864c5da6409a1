package rle

import "encoding/binary"

// The loops that move values between words and bits. Levels go eight at a time in one word. Codes have a vector form
// on some processors, which takes what it can and leaves the rest to the portable one.

const eachByte = 0x0101010101010101

// unpackGroups unpacks whole groups for as long as whole words can be loaded. It returns their number of values, and
// the highest of them or more.
func unpackGroups[T Value](dst []T, src []byte, width uint) (done int, highest uint32) {
	if levels, ok := any(dst).([]uint8); ok {
		return unpackLevels(levels, src, width)
	}
	codes := any(dst).([]uint32)
	if done, highest = unpackVector(codes, src, width); done > 0 {
		return done, highest
	}
	return unpackCodes(codes, src, width)
}

func unpackLevels(dst []uint8, src []byte, width uint) (done int, highest uint32) {
	width &= 15 // This spares each shift its range check.
	one := uint64(1)<<width - 1
	two, four := one<<width|one, uint64(1)<<(4*width)-1
	for ; len(dst)-done >= group && len(src) >= 8; done, src = done+group, src[width:] {
		bits := binary.LittleEndian.Uint64(src)
		bits = bits&four | bits>>(4*width)&four<<32
		bits = bits&(two*0x1_0000_0001) | bits>>(2*width)&(two*0x1_0000_0001)<<16
		bits = bits&(one*0x1_0001_0001_0001) | bits>>width&(one*0x1_0001_0001_0001)<<8
		binary.LittleEndian.PutUint64(dst[done:], bits)
	}
	return done, uint32(one)
}

func unpackCodes(dst []uint32, src []byte, width uint) (done int, highest uint32) {
	width &= 63
	mask := uint64(1)<<width - 1
	for ; len(dst)-done >= group && len(src) >= int(width)+8; done, src = done+group, src[width:] {
		out := (*[group]uint32)(dst[done:])
		if width > 16 {
			for i := range uint(group) {
				out[i] = uint32(binary.LittleEndian.Uint64(src[i*width/8:]) >> (i * width % 8) & mask)
			}
		} else {
			low := binary.LittleEndian.Uint64(src)
			high := binary.LittleEndian.Uint64(src[width/2:]) >> (width % 2 * 4)
			out[0], out[4] = uint32(low&mask), uint32(high&mask)
			low, high = low>>width, high>>width
			out[1], out[5] = uint32(low&mask), uint32(high&mask)
			low, high = low>>width, high>>width
			out[2], out[6] = uint32(low&mask), uint32(high&mask)
			low, high = low>>width, high>>width
			out[3], out[7] = uint32(low&mask), uint32(high&mask)
		}
		highest = max(highest, max(out[0], out[1], out[2], out[3]), max(out[4], out[5], out[6], out[7]))
	}
	return done, highest
}

// packGroups packs whole groups. It stores whole words, up to packSlack bytes past their end.
func packGroups[T Value](out []byte, values []T, width uint) {
	if levels, ok := any(values).([]uint8); ok {
		packLevels(out, levels, width)
	} else if codes := any(values).([]uint32); !packVector(out, codes, width) {
		packCodes(out, codes, width)
	}
}

const packSlack = 16

func packLevels(out, levels []byte, width uint) {
	width &= 15
	for ; len(levels) >= group; levels, out = levels[group:], out[width:] {
		bits := binary.LittleEndian.Uint64(levels)
		bits = bits&0x00FF_00FF_00FF_00FF | bits>>8&0x00FF_00FF_00FF_00FF<<width
		bits = bits&0x0000_FFFF_0000_FFFF | bits>>16&0x0000_FFFF_0000_FFFF<<(2*width)
		binary.LittleEndian.PutUint64(out, bits&0xFFFF_FFFF|bits>>32<<(4*width))
	}
}

func packCodes(out []byte, codes []uint32, width uint) {
	width &= 63
	for ; len(codes) >= group; codes, out = codes[group:], out[width:] {
		v := (*[group]uint32)(codes)
		if width > 16 {
			packWide(out, v, width)
			continue
		}
		low := ((uint64(v[3])<<width|uint64(v[2]))<<width|uint64(v[1]))<<width | uint64(v[0])
		high := ((uint64(v[7])<<width|uint64(v[6]))<<width|uint64(v[5]))<<width | uint64(v[4])
		binary.LittleEndian.PutUint64(out, low|high<<(4*width))
		binary.LittleEndian.PutUint64(out[8:], high>>(64-4*width))
	}
}

func packWide(out []byte, codes *[group]uint32, width uint) {
	var word uint64
	var held uint
	for _, code := range codes {
		word |= uint64(code) << (held & 7)
		held += width
		binary.LittleEndian.PutUint64(out, word)
		out, word, held = out[held/8:], word>>(held&56), held%8
	}
}

// mixedGroups returns the number of values before the first group that has only one.
func mixedGroups[T Value](values []T) (count int) {
	if levels, ok := any(values).([]uint8); ok {
		for count+group <= len(levels) && binary.LittleEndian.Uint64(levels[count:]) != uint64(levels[count])*eachByte {
			count += group
		}
		return count
	}
	codes := any(values).([]uint32)
	if count, ok := mixedVector(codes); ok {
		return count
	}
	return mixedCodes(codes)
}

func mixedCodes(codes []uint32) (count int) {
	for ; count+group <= len(codes); count += group {
		v := (*[group]uint32)(codes[count:])
		if first := v[0]; (v[1]^first)|(v[2]^first)|(v[3]^first)|(v[4]^first)|(v[5]^first)|(v[6]^first)|(v[7]^first) == 0 {
			break
		}
	}
	return count
}
