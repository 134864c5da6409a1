package command

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/certs"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func TestATokenFileOutranksTheEnvironmentHoweverItWasSaved(t *testing.T) {
	t.Setenv("SERAC_TOKEN", "from-environment")
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte("\uFEFFfrom-file\r\n"), 0o600))
	for flags, want := range map[accessFlags]string{{}: "from-environment", {tokenFile: file}: "from-file"} {
		token, err := flags.token()
		require.NoError(t, err)
		require.Equal(t, want, token)
	}
}

func TestBadCredentialsAreRefusedBeforeAnyCall(t *testing.T) {
	t.Setenv("SERAC_TOKEN", "MARKED")
	for _, bad := range []struct {
		server string
		flags  accessFlags
		want   string
	}{
		{"serac.invalid:8471", accessFlags{}, "in plain text"},
		{"http://127.0.0.1:8470", accessFlags{}, "not a gRPC address"},
		{"https://me:MARKED@serac.invalid", accessFlags{}, "not a gRPC address"},
		{"127.0.0.1:8471", accessFlags{tokenFile: "MARKED"}, "cannot read --token-file"},
		{"127.0.0.1:8471", accessFlags{tokenFile: os.DevNull}, "must hold one token"},
		{"127.0.0.1:8471", accessFlags{tls: certs.Files{Cert: "a.pem"}}, "need each other"},
		{"127.0.0.1:8471", accessFlags{tls: certs.Files{CA: os.DevNull}}, "holds no certificate"},
	} {
		_, err := bad.flags.dial(bad.server)
		require.ErrorContains(t, err, bad.want)
		require.Equal(t, fault.Usage, fault.ClassOf(err))
		require.NotContains(t, err.Error(), "MARKED")
	}
}
