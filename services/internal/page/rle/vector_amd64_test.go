//go:build !purego

package rle

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"
)

func TestVectorLoopsAgreeWithThePortableOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := uint(1); width <= 32; width++ {
		for groups := range 40 {
			codes := make([]uint32, groups*group)
			for i := range codes {
				codes[i] = random.Uint32() >> (32 - width) >> (groups % 3)
			}
			if groups > 0 && random.IntN(2) == 0 {
				Fill(codes[random.IntN(groups)*group:][:group-random.IntN(2)], 1)
			}
			size := groups * int(width)
			portable, vector := make([]byte, size+packSlack), make([]byte, size+packSlack)
			packCodes(portable, codes, width)

			packed := packVector(vector, codes, width)
			require.Equal(t, cpu.X86.HasAVX2 && width <= 16 && groups > 0, packed)
			require.True(t, !packed || slices.Equal(portable[:size], vector[:size]), "width %d", width)

			mixed, ok := mixedVector(codes)
			require.True(t, !ok || mixed == mixedCodes(codes), "width %d", width)

			got, want := make([]uint32, len(codes)+3), make([]uint32, len(codes))
			done, highest := unpackVector(got, portable[:size], width)
			require.True(t, !cpu.X86.HasAVX2 || width > 25 || (len(codes)-done)/group*int(width) <= 32, "it leaves only the end")
			require.True(t, done == 0 || (done/group-1)*int(width)+int(width/2)+16 <= size, "it reads nothing past the end")
			_, wantHighest := unpackCodes(want[:done], portable, width)
			require.Equal(t, append(want, 0, 0, 0), got, "width %d", width)
			require.Equal(t, codes[:done], got[:done])
			require.Equal(t, wantHighest, highest)
		}
	}
}
