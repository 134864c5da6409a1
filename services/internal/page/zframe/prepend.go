package zframe

import "github.com/klauspost/compress/zstd"

// CanPrepend reports whether Prepend takes the frame. A checksum of the content would no longer hold.
func CanPrepend(frame []byte) bool {
	var header zstd.Header
	return header.Decode(frame) == nil && !header.Skippable && !header.HasCheckSum && header.DictionaryID == 0
}

// Prepend appends a zstd frame that expands to a few bytes of prefix and then what the given frame expands to,
// without compressing anything. The prefix becomes a raw first block, which later blocks cannot tell is there: they
// refer only backwards from themselves, and a raw block changes no entropy table and no repeated offset.
func Prepend(dst, prefix, frame []byte) ([]byte, error) {
	var header zstd.Header
	blocks, err := header.DecodeAndStrip(frame)
	if err != nil {
		return dst, err
	}
	if header.HasFCS {
		header.FrameContentSize += uint64(len(prefix))
	}
	dst, err = header.AppendTo(dst)
	return append(appendRawBlock(dst, prefix, false), blocks...), err
}
