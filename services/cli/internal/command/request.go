package command

import (
	"strings"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const stepNames = "compact, deletes, manifests, stats"

// requestFlags are the flags that plan and run share.
type requestFlags struct {
	only []string
	set  []string
}

func (f *requestFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.only, "only", nil, "take only these `STEPS`, of: "+stepNames)
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "override a policy key, as `KEY=VALUE`; may be repeated")
}

// request checks the flags before any table is touched, and returns what to ask for each one.
func (f *requestFlags) request() (*seracv1.StartRunRequest, error) {
	request := &seracv1.StartRunRequest{Overrides: policy.Settings{}}
	if f.only != nil && len(f.only) == 0 {
		// An unset shell variable must not turn into every step.
		return nil, fault.New(fault.Usage, "--only is empty").WithRemedy("The steps are %s.", stepNames)
	}
	for _, name := range f.only {
		step := seracv1.Step_value["STEP_"+strings.ToUpper(strings.TrimSpace(name))]
		if step == 0 {
			return nil, fault.New(fault.Usage, "--only: there is no step %q", name).WithRemedy("The steps are %s.", stepNames)
		}
		request.Steps = append(request.Steps, seracv1.Step(step))
	}
	for _, setting := range f.set {
		key, value, hasValue := strings.Cut(setting, "=")
		if !hasValue {
			return nil, fault.New(fault.Usage, "--set: %q is not KEY=VALUE", setting).
				WithRemedy("For example: --set compact.target-file-size=256MiB")
		}
		request.Overrides[strings.TrimSpace(key)] = value
	}
	if _, err := policy.Parse(request.GetOverrides()); err != nil {
		return nil, fault.New(fault.Usage, "--set: %w", err)
	}
	return request, nil
}
