package words_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func TestAmountsReadAsPeopleWriteThem(t *testing.T) {
	require.Equal(t, "1 policy", words.Count(1, "policy"))
	require.Equal(t, "2,000 policies", words.Count(2000, "policy"))
	require.Equal(t, "3 files (1.5 KiB)", words.FilesAndSize(3, 1536))
	require.Equal(t, "0 B", words.Size(-1))
}

func TestEnumLosesItsPrefix(t *testing.T) {
	require.Equal(t, "awaiting_approval", words.Enum(seracv1.RunState_RUN_STATE_AWAITING_APPROVAL))
	require.Equal(t, "unspecified", words.Enum(seracv1.Step_STEP_UNSPECIFIED))
	require.Equal(t, "99", words.Enum(seracv1.Step(99)))
}

func TestArgumentIsOneWordToAShell(t *testing.T) {
	require.Equal(t, "lake.web.page-views", words.Argument("lake.web.page-views"))
	require.Equal(t, `'lake.web.o'\''clock $x'`, words.Argument("lake.web.o'clock $x"))
	require.Equal(t, "''", words.Argument(""))
}
