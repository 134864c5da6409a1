package reach_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
)

func TestOnlyAPathThatNothingLiveResemblesIsUnreachable(t *testing.T) {
	live := reach.NewLive(nil)
	live.Add("s3a://bucket/t//data/p=a%3Ab/x y.parquet")
	live.Add("file:/w/t//data/./f.parquet")
	live.Add("/w/t/data/sub/../g.parquet")
	for location, want := range map[string]reach.Match{
		"/w/t/data/g.parquet":                        reach.Near,
		"s3://bucket/t//data/p=a%3Ab/x y.parquet":    reach.Exact,
		"s3n://bucket/t//data/p=a%3Ab/x y.parquet":   reach.Exact,
		"/w/t/data/f.parquet":                        reach.Exact,
		"file://localhost/w/t/data/f.parquet":        reach.Exact,
		"s3://bucket/t/data/p=a%3Ab/x y.parquet":     reach.Near,
		"s3://bucket/t/data/p=a%3Ab//x y.parquet":    reach.Near,
		"s3://bucket/t/data/p=a:b/x%20y.parquet":     reach.Near,
		"s3://bucket/t/data/p=a%253Ab/x+y.parquet":   reach.Near,
		"/link/to/t/DATA/f.parquet":                  reach.Near,
		"s3://bucket/t//data/p=other/x y.parquet":    reach.Unreachable,
		"s3://bucket/t//data/p=a%3Ab/x y.parquet.gz": reach.Unreachable,
		"/w/t/data/100%.parquet":                     reach.Unreachable,
	} {
		match, err := live.Match(location)
		require.NoError(t, err, location)
		require.Equal(t, want, match, location)
	}
	for _, location := range []string{"s3://alias/t//data/p=a%3Ab/x y.parquet", "file://host/w/t/data/f.parquet", "hdfs:///w/t/data/f.parquet"} {
		_, err := live.Match(location)
		require.ErrorContains(t, err, "same store", location)
	}
}

func TestAPathIsBelowOnlyItsOwnDirectories(t *testing.T) {
	for location, want := range map[string]bool{
		"s3a://b/w/t1/data/f": true, "s3://b/w/t1//f": true, "s3://b/w/t1/..f": true,
		"s3://b/w/t10/f": false, "s3://b2/w/t1/f": false, "s3://b/w/t1": false, "s3://b/w/t1/../t2/f": false, "/w/t1/f": false,
	} {
		_, isBelow := reach.Parse(location).Below(reach.Parse("s3://b/w/t1/"))
		require.Equal(t, want, isBelow, location)
	}
}

func TestEverySpellingOfABlobIsOneFileAndADoubtfulOneIsKept(t *testing.T) {
	live := reach.NewLive(nil)
	live.Add("wasbs://c@acct.blob.core.windows.net/t/p=Inc./f")
	live.Add(`wasbs://c@acct.blob.core.windows.net/t/p=a\b/g`)
	live.Add("gs://b/t/d/h")
	for location, want := range map[string]reach.Match{
		"abfss://c@acct.dfs.core.windows.net/t/p=Inc./f":             reach.Exact,
		"abfs://c@ACCT.privatelink.dfs.core.windows.net/t/p=Inc./f":  reach.Exact,
		"wasb://c@acct.blob.core.windows.net:443/t/p=Inc./f":         reach.Exact,
		"abfss://c@acct.dfs.core.windows.net/t/p=Inc/f":              reach.Near,
		"abfss://c@acct.dfs.core.windows.net/t/p=Inc./f.":            reach.Near,
		"abfss://c@acct.dfs.core.windows.net/t/p=a/b/g":              reach.Near,
		"abfss://c@acct.dfs.core.windows.net/t/p=Inc./other.parquet": reach.Unreachable,
		"gs://b/t/d/h": reach.Exact,
	} {
		match, err := live.Match(location)
		require.NoError(t, err, location)
		require.Equal(t, want, match, location)
	}
	for _, location := range []string{"abfs://c/t/p=Inc./f", "abfs://c@acct/t/p=Inc./f", "abfss://c@other.dfs.core.windows.net/t/p=Inc./f", "s3://b/t/d/h"} {
		_, err := live.Match(location)
		require.ErrorContains(t, err, "same store", location)
	}
}

func TestALocationThatNamesNoAccountMayBeInAnyButIsOwnedInNone(t *testing.T) {
	directory := reach.Parse("abfss://c@acct.dfs.core.windows.net/t/")
	for location, want := range map[string]bool{
		"abfs://c/t/f": true, "abfs://c@acct/t/f": true, "abfs://d/t/f": false, "abfs://c/u/f": false, "abfss://c@other.dfs.core.windows.net/t/f": false,
	} {
		require.Equal(t, want, reach.Parse(location).MayBeBelow(directory), location)
		_, isBelow := reach.Parse(location).Below(directory)
		require.False(t, isBelow, location)
	}
}

func TestOnDiskARedundantSegmentIsDroppedWhereverItLies(t *testing.T) {
	for before := range 20 {
		for after := range 20 {
			directory, name := "/d"+strings.Repeat("x", before), "f"+strings.Repeat("y", after)
			for _, separator := range []string{"/", "//", "/./"} {
				require.Equal(t, directory+"/"+name, reach.Parse(directory+separator+name).Key)
			}
		}
	}
}
