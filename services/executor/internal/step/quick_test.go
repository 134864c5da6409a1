//go:build !interop

package step_test

// thorough is for `make interop`, which has the time for more seeds, and for every crash on every store.
const thorough = false
