package reach

import (
	"encoding/binary"
	"net/url"
	"path"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage/azure/address"
)

const disk, azure = "file", "abfss://"

// Path is a file's identity: every spelling of one location has the same.
type Path struct {
	// Store is "file", or a scheme and an authority such as "s3://bucket".
	Store string
	// Key is exact. Nothing is decoded, and only on disk, where the system does so too, is "//" one slash.
	Key string
}

// Parse reads a location.
func Parse(location string) Path {
	scheme, rest, hasScheme := strings.Cut(location, ":/")
	if !hasScheme || strings.Contains(scheme, "/") {
		return onDisk(disk, strings.TrimPrefix(location, "file:"))
	}
	authority, key := "", location[len(scheme)+1:]
	if rest, hasAuthority := strings.CutPrefix(rest, "/"); hasAuthority {
		authority, _, _ = strings.Cut(rest, "/")
		key = rest[len(authority):]
	}
	switch {
	case scheme == disk && (authority == "" || authority == "localhost"):
		return onDisk(disk, key)
	case scheme == disk:
		return onDisk("file://"+authority, key)
	case scheme == "s3a" || scheme == "s3n":
		return Path{Store: "s3://" + authority, Key: key}
	case address.IsScheme(scheme):
		return Path{Store: azure + address.Parse(authority).String(), Key: key}
	default:
		return Path{Store: location[:len(location)-len(key)], Key: key}
	}
}

func onDisk(store, key string) Path {
	for !isPlain(key) && (strings.Contains(key, "//") || strings.Contains(key, "/./")) {
		key = strings.ReplaceAll(strings.ReplaceAll(key, "/./", "/"), "//", "/")
	}
	return Path{Store: store, Key: key}
}

// isPlain is true of nearly every key, and spares millions of them any cleaning: no segment is empty or starts with a dot.
func isPlain(key string) bool {
	const ones, slashes = 0x0101010101010101, '/' * 0x0101010101010101
	for ; len(key) > 8; key = key[8:] {
		// A dot differs from a slash in its lowest bit, so a byte here is zero for a slash with either of them next.
		pairs := (binary.LittleEndian.Uint64([]byte(key[:8])) ^ slashes) | ((binary.LittleEndian.Uint64([]byte(key[1:9])) | ones) ^ slashes)
		if (pairs-ones)&^pairs&(ones<<7) != 0 {
			return false
		}
	}
	for i := range len(key) {
		if key[i] == '/' && (i+1 == len(key) || key[i+1]|1 == '/') {
			return false
		}
	}
	return true
}

// OnDisk reports whether the path is on a local or mounted file system.
func (p Path) OnDisk() bool { return p.Store == disk || strings.HasPrefix(p.Store, "file://") }

// Below returns the rest of a path that lies in a directory. One that could climb out again does not.
func (p Path) Below(directory Path) (rest string, isBelow bool) {
	rest, isBelow = strings.CutPrefix(p.Key, strings.TrimRight(directory.Key, "/"))
	if !isBelow || p.Store != directory.Store || !strings.HasPrefix(rest, "/") || strings.Contains(rest, "/../") || strings.HasSuffix(rest, "/..") {
		return "", false
	}
	return rest[1:], true
}

// MayBeBelow is Below for those who keep what is in doubt: a location on Azure need not say which account it is in.
func (p Path) MayBeBelow(directory Path) bool {
	ours, isOnAzure := strings.CutPrefix(p.Store, azure)
	if theirs, isAlso := strings.CutPrefix(directory.Store, azure); isOnAzure && isAlso && address.Parse(ours).MayBe(address.Parse(theirs)) {
		p.Store = directory.Store
	}
	_, isBelow := p.Below(directory)
	return isBelow
}

// Hash stands for the path in sets of millions. Those sets say what to keep, so a collision only keeps a file.
func (p Path) Hash() uint64 { return xxh3.HashStringSeed(p.Key, xxh3.HashString(p.Store)) }

// likeness is the same for paths that some writer, reader or file system could take for one another: through a
// link or another name for the store, with escapes added or removed, in another case, or by a detour.
func (p Path) likeness() uint64 {
	key := p.Key
	for strings.Contains(key, "%") {
		decoded, err := url.PathUnescape(key)
		if err != nil {
			break
		}
		key = decoded
	}
	// Azure may read a backslash as a slash, and drop the dots that end a name.
	if key = strings.ReplaceAll(key, `\`, "/"); !isPlain(key) {
		key = path.Clean(key)
	}
	for key = strings.TrimRight(key, "."); strings.Contains(key, "./"); {
		key = strings.ReplaceAll(key, "./", "/")
	}
	directory := key[:max(0, strings.LastIndexByte(key, '/'))]
	return xxh3.HashString(strings.ToLower(strings.ReplaceAll(key[strings.LastIndexByte(directory, '/')+1:], "+", " ")))
}
