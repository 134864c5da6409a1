//go:build interop

package step_test

const thorough = true
