package command

import (
	"strings"

	"github.com/spf13/cobra"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const stepNames = "expire, orphans, compact, deletes, manifests, stats, purge"

// requestFlags are the flags that plan and run share.
type requestFlags struct {
	only []string
	set  setFlag
}

func (f *requestFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.only, "only", nil, "take only these `STEPS`, of: "+stepNames)
	f.set.addTo(cmd)
}

// request checks the flags before any table is touched, and returns what to ask for each one.
func (f *requestFlags) request() (*seracv1.StartRunRequest, error) {
	request := &seracv1.StartRunRequest{}
	if f.only != nil && len(f.only) == 0 {
		// An unset shell variable must not turn into every step.
		return nil, fault.New(fault.Usage, "--only is empty").WithRemedy("The steps are %s.", stepNames)
	}
	for _, name := range f.only {
		step := seracv1.Step_value["STEP_"+strings.ToUpper(strings.TrimSpace(name))]
		if step == 0 || step > int32(seracv1.Step_STEP_PURGE) {
			return nil, fault.New(fault.Usage, "--only: there is no step %q", name).WithRemedy("The steps are %s.", stepNames)
		}
		request.Steps = append(request.Steps, seracv1.Step(step))
	}
	var err error
	request.Overrides, err = f.set.overrides()
	return request, err
}

// setFlag holds each --set.
type setFlag []string

func (f *setFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(f), "set", nil, "override a policy key, as `KEY=VALUE`; may be repeated")
}

func (f *setFlag) overrides() (policy.Settings, error) {
	overrides := policy.Settings{}
	for _, setting := range *f {
		key, value, hasValue := strings.Cut(setting, "=")
		if !hasValue {
			return nil, fault.New(fault.Usage, "--set: %q is not KEY=VALUE", setting).
				WithRemedy("For example: --set compact.target-file-size=256MiB")
		}
		overrides[strings.TrimSpace(key)] = value
	}
	if err := policy.CheckOverrides(overrides); err != nil {
		return nil, fault.New(fault.Usage, "--set: %w", err)
	}
	return overrides, nil
}

func addAllowDelete(cmd *cobra.Command, allow *bool) {
	cmd.Flags().BoolVar(allow, "allow-delete", false, "delete the files that are due, whatever the delete switch says; a server obeys its switch")
}
