// Package ownership looks for positive evidence that one catalog entry alone owns the files under its locations.
// Whatever it cannot establish is a refusal, with a remedy.
package ownership
