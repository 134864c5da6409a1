package command

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// A command finds serac up by the state directory alone. So that one aimed at a test catalog is never carried out on
// production, the server leaves a digest of its catalogs there for commands to compare with theirs.

func servedCatalogsPath(settings config.Config) string {
	return filepath.Join(settings.StateDir, "served-catalogs")
}

func catalogsDigest(settings config.Config) string {
	var catalogs []string
	for name, properties := range settings.Catalogs {
		catalogs = append(catalogs, fmt.Sprintf("%q %q %q", name, properties["uri"], properties["warehouse"]))
	}
	slices.Sort(catalogs)
	return fmt.Sprintf("%x\n", sha256.Sum256([]byte(strings.Join(catalogs, "\n"))))
}

func (a *app) recordServedCatalogs() (forget func(), err error) {
	settings, err := config.Load(a.config)
	if err != nil {
		return nil, err
	}
	path := servedCatalogsPath(settings)
	return func() { _ = os.Remove(path) }, os.WriteFile(path, []byte(catalogsDigest(settings)), 0o600)
}

// checkSameCatalogs passes a command that names no catalogs, and one whose server is a Go program that left no digest.
func (a *app) checkSameCatalogs() error {
	if a.config.File == "" && a.config.CatalogURI == "" && os.Getenv("SERAC_CONFIG") == "" {
		return nil
	}
	settings, err := config.Load(a.config)
	if err != nil {
		return err
	}
	if served, err := os.ReadFile(servedCatalogsPath(settings)); err == nil && string(served) != catalogsDigest(settings) {
		return fault.New(fault.Usage, "the serac up that holds %s serves other catalogs than this command names", settings.StateDir).
			WithRemedy("Give this command a --state-dir of its own, or restart serac up with the same catalogs.")
	}
	return nil
}
