package catalogtest

import (
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func listsWantedNamespaces(c *trial) {
	c.requireListed()
	var expected []catalog.Name
	for i := range c.PageSize + 2 {
		expected = append(expected, c.create(c.name("t"+strconv.Itoa(i))))
	}
	expected = append(expected, c.create(catalog.Name{Namespace: []string{c.prefix + "_second"}, Table: "t0"}))
	c.create(catalog.Name{Namespace: []string{c.prefix + "_unwanted"}, Table: "t0"})
	if !c.source.Limits().FlatNamespaces {
		deep := c.create(catalog.Name{Namespace: []string{c.prefix, "empty", "deep"}, Table: "t0"})
		c.create(catalog.Name{Namespace: []string{c.prefix, "unwanted"}, Table: "t0"})
		expected = append(expected, c.load(deep).Name)
	}
	c.requireListed(expected...)

	for _, err := range c.source.Tables(c.Context(), func([]string) bool { return true }) {
		require.NoError(c, err)
		break // An iterator that went on would panic.
	}
}

func keepsAwkwardNames(c *trial) {
	texts := c.Names
	if texts == nil {
		texts = []string{"Mixed-Case", "with space", "a+b&c=d", "o'clock", "naïve_表", "select"}
	}
	var expected []catalog.Name
	for _, text := range texts {
		name := c.create(catalog.Name{Namespace: []string{c.prefix + text}, Table: text})
		id := snapshotID()
		require.NoError(c, c.advance(c.load(name), id), name)
		require.Equal(c, id, c.head(name))
		expected = append(expected, name)
	}
	c.requireListed(expected...)
}

func leavesOutForeign(c *trial) {
	name, foreign := c.create(c.name("t")), c.name("other")
	require.NoError(c, c.Foreign(c.Context(), foreign))

	c.requireListed(name)
	_, err := c.source.Load(c.Context(), foreign)
	c.requireClass(fault.NotFound, err)
}

func loadsCurrent(c *trial) {
	name := c.create(c.name("t"))
	metadata, location, err := c.Writer.Read(c.Context(), name)
	require.NoError(c, err)

	loaded := c.load(name)

	require.Equal(c, name, loaded.Name)
	require.Equal(c, location, loaded.MetadataLocation)
	require.Equal(c, metadata.TableUUID(), loaded.Metadata.TableUUID())
	require.Equal(c, c.source.Limits(), loaded.Limits)
	owner, err := catalog.ReadUUID(c.Context(), loaded.Store, location)
	require.NoError(c, err)
	require.Equal(c, metadata.TableUUID(), owner)
}

func loadsIfMoved(c *trial) {
	name := c.create(c.name("t"))
	first := c.load(name)
	loadIfMoved := func(location string) *catalog.Table {
		loaded, err := c.source.LoadIfMoved(c.Context(), name, location)
		require.NoError(c, err)
		return loaded
	}
	require.Nil(c, loadIfMoved(first.MetadataLocation))
	require.NotNil(c, loadIfMoved(""))

	id := snapshotID()
	require.NoError(c, c.advance(first, id))
	second := loadIfMoved(first.MetadataLocation)
	require.NotNil(c, second)
	require.Equal(c, id, second.Metadata.CurrentSnapshot().SnapshotID)
	require.Nil(c, loadIfMoved(second.MetadataLocation))
	require.NotNil(c, loadIfMoved(first.MetadataLocation), "what one caller has seen says nothing of another")

	require.NoError(c, c.Writer.Drop(c.Context(), name))
	_, err := c.source.LoadIfMoved(c.Context(), name, second.MetadataLocation)
	c.requireClass(fault.NotFound, err)
}

func followsRename(c *trial) {
	before, after := c.load(c.create(c.name("before"))), c.name("after")
	require.NoError(c, c.Writer.Rename(c.Context(), before.Name, after))

	c.requireListed(after)
	require.Equal(c, before.Metadata.TableUUID(), c.load(after).Metadata.TableUUID())
	_, err := c.source.Load(c.Context(), before.Name)
	c.requireClass(fault.NotFound, err)
}

func heedsDeleteFlag(c *trial) {
	name := c.create(c.name("t"))
	c.Properties[catalog.DeleteEnabled] = "false"
	keeping, err := c.open(c.Context())
	require.NoError(c, err)

	loaded, err := keeping.Load(c.Context(), name)

	require.NoError(c, err)
	require.True(c, keeping.Limits().ForbidsDeletes)
	require.True(c, loaded.Limits.ForbidsDeletes)
}
