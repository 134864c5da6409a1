package inventory

import (
	"math"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
)

// Cache keeps the content of manifests, which never changes, so that a new snapshot costs only its new manifests.
type Cache struct {
	mutex    sync.Mutex
	contents *simplelru.LRU[cacheKey, *Content]
	room     int
}

// cacheKey has all that entries inherit from the manifest list, since a later list may assign row ids.
type cacheKey struct {
	table                            uuid.UUID
	location                         string
	snapshotID, sequence, firstRowID int64
}

// NewCache holds up to the given number of files, at about 300 bytes each.
func NewCache(files int) *Cache {
	cache := &Cache{room: files}
	// It fails only for a size below one.
	cache.contents, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, content *Content) { cache.room += weight(content) })
	return cache
}

// AsCache returns a cache that holds all of the inventory's manifests, for loading a later head of the same table.
func (inv *Inventory) AsCache() *Cache {
	cache := NewCache(math.MaxInt)
	for _, manifest := range inv.Manifests {
		cache.put(inv.Table, manifest.ManifestFile, manifest.Content)
	}
	return cache
}

func weight(content *Content) int { return 1 + len(content.Files) + len(content.Removals) }

func keyOf(source *catalog.Table, manifest iceberg.ManifestFile) cacheKey {
	key := cacheKey{source.Metadata.TableUUID(), manifest.FilePath(), manifest.SnapshotID(), manifest.SequenceNum(), -1}
	if id := manifest.FirstRowID(); id != nil {
		key.firstRowID = *id
	}
	return key
}

func (c *Cache) get(source *catalog.Table, manifest iceberg.ManifestFile) *Content {
	if c == nil {
		return nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	content, _ := c.contents.Get(keyOf(source, manifest))
	return content
}

func (c *Cache) put(source *catalog.Table, manifest iceberg.ManifestFile, content *Content) {
	if c == nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if key := keyOf(source, manifest); !c.contents.Contains(key) {
		c.contents.Add(key, content)
		c.room -= weight(content)
	}
	for c.room < 0 {
		c.contents.RemoveOldest()
	}
}
