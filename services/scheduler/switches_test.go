package scheduler

import (
	"strings"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// switchesOf writes one switch's values as "off lake=on".
func (w *world) switchesOf(name seracv1.SwitchName) string {
	w.T().Helper()
	response, err := w.admin.ListSwitches(w.ctx(), &seracv1.ListSwitchesRequest{})
	w.Require().NoError(err)
	var values []string
	for _, s := range response.Switches {
		if s.Name == name {
			values = append(values, strings.TrimPrefix(s.Catalog+map[bool]string{true: "=on", false: "=off"}[s.On], "="))
		}
	}
	return strings.Join(values, " ")
}

func (w *world) TestTurningAGlobalSwitchOffTurnsItOffEverywhere() {
	w.scanner.catalogs = []string{"lake", "prod"}
	w.start(asOneShot)
	w.flip(executeSwitch, "lake", true)
	w.flip(executeSwitch, "prod", false)
	w.flip(deleteSwitch, "lake", true)
	w.flip(executeSwitch, "", false)
	w.Equal("off prod=off", w.switchesOf(executeSwitch))
	w.Equal("off lake=on", w.switchesOf(deleteSwitch))
	_, err := w.tryRun(compaction(events))
	w.requireFault(err, fault.Unsafe, "`serac switch execute on`")
	w.flip(executeSwitch, "lake", true)
	w.idleRun(events)

	_, err = w.admin.SetSwitch(w.ctx(), &seracv1.SetSwitchRequest{Name: deleteSwitch, Catalog: "lak"})
	w.requireFault(err, fault.NotFound, "lake, prod")
	_, err = w.admin.SetSwitch(w.ctx(), &seracv1.SetSwitchRequest{})
	w.requireFault(err, fault.Usage, "no switch is named")
}

func (w *world) TestAStoredSwitchOutranksTheFileUntilTheFileChanges() {
	w.scanner.catalogs = []string{"lake", "prod"}
	restart := func(global bool, catalogs map[config.CatalogSwitch]bool) string {
		w.stop()
		w.env.Config.Switches.Delete, w.env.Config.Switches.Catalogs = global, catalogs
		w.start(asOneShot)
		return w.switchesOf(deleteSwitch)
	}
	lakeOn := map[config.CatalogSwitch]bool{{Catalog: "lake", Name: "delete"}: true}
	w.start(asOneShot)
	w.Equal("on lake=on", restart(true, lakeOn))
	w.flip(deleteSwitch, "", false)
	w.flip(deleteSwitch, "prod", true)
	w.Equal("off prod=on", restart(true, lakeOn))
	w.Equal("off", restart(false, nil))
	w.flip(deleteSwitch, "", true)
	w.Equal("on lake=on", restart(false, lakeOn))
	w.Equal("on", restart(true, nil))
	w.Equal("off", restart(false, nil))
}

func (w *world) TestASwitchThatTheFileFlipsIsAudited() {
	w.start(asOneShot)
	for _, on := range []bool{true, true, false} {
		w.stop()
		w.env.Config.Switches.Delete = on
		w.start(asOneShot)
	}
	trail, err := w.admin.ListAudit(w.ctx(), &seracv1.ListAuditRequest{})
	w.Require().NoError(err)
	var details []string
	for _, entry := range trail.Entries {
		details = append(details, entry.Detail)
	}
	w.Equal([]string{"delete on, by the configuration", "delete off, by the configuration"}, details)
}

func (w *world) TestNoConfigurationTurnsOnWhatSomeoneTurnedOff() {
	lakeOn := map[config.CatalogSwitch]bool{{Catalog: "lake", Name: "delete"}: true, {Catalog: "lake", Name: "execute"}: true}
	w.start(asOneShot)
	w.flip(deleteSwitch, "", false)
	w.flip(executeSwitch, "lake", false)
	for _, given := range []config.Switches{{Execute: true, Delete: true}, {Execute: true, Catalogs: lakeOn}, {Execute: true, Delete: true}} {
		w.stop()
		w.env.Config.Switches = given
		w.start(asOneShot)
		w.Equal([]string{"off", "on lake=off"}, []string{w.switchesOf(deleteSwitch), w.switchesOf(executeSwitch)})
	}
	w.flip(deleteSwitch, "", true)
	w.Equal("on", w.switchesOf(deleteSwitch))
}

func (w *world) TestTheExecuteSwitchStopsARunBeforeItsNextCommit() {
	w.start(asOneShot)
	stopAtClaim := func(id string) string {
		w.flip(executeSwitch, "", false)
		_, err := w.claim(w.ctx(), w.nextAnnouncement().taskID)
		w.requireFault(err, fault.Stale, "has ended")
		w.flip(executeSwitch, "", true)
		return w.await(id, cancelled).Problem.Message
	}
	id := w.startRun(&seracv1.StartRunRequest{Table: events})
	w.planExpiry("a")
	w.Equal(events+": the execute switch is off", stopAtClaim(id))
	w.requireLedger("")

	id = w.startRun(only(expire))
	w.planExpiry("b")
	w.giveUp(w.take(commitTask), workerv1.Outcome_OUTCOME_HANDED_BACK, "stopping")
	w.Regexp("switch is off.*is unknown", stopAtClaim(id))
	w.requireLedger("b proposed")
}
