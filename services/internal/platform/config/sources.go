package config

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const sourcesKey = "telemetry.sources"

// Source is somewhere that telemetry fetches queries from. It has either a Location or Athena's workgroups.
type Source struct {
	// Name is what its progress is kept under.
	Name string
	// Catalog is the one of ours that its tables are in. Empty goes by their names.
	Catalog  string
	Interval time.Duration
	// Location is a folder or a bucket's prefix, and ends in a slash.
	Location string
	// Storage holds the location's s3.*, gcs.* or adls.* properties.
	Storage map[string]string
	Athena  Athena
}

// Athena says whose queries to fetch, and how. What it leaves out comes from the AWS SDK's usual sources.
type Athena struct {
	Workgroups                                 []string
	Region, Endpoint, Profile                  string
	AccessKeyID, SecretAccessKey, SessionToken string
}

func (s *Source) setters() map[string]setter {
	setters := map[string]setter{
		"name":                     into(&s.Name, parseText),
		"catalog":                  into(&s.Catalog, parseText),
		"interval":                 into(&s.Interval, parseDuration),
		"location":                 into(&s.Location, parseFolder),
		"athena.workgroups":        into(&s.Athena.Workgroups, parseWorkgroups),
		"athena.region":            into(&s.Athena.Region, parseText),
		"athena.endpoint":          into(&s.Athena.Endpoint, parseEndpoint),
		"athena.profile-name":      into(&s.Athena.Profile, parseText),
		"athena.access-key-id":     into(&s.Athena.AccessKeyID, parseText),
		"athena.secret-access-key": into(&s.Athena.SecretAccessKey, parseText),
		"athena.session-token":     into(&s.Athena.SessionToken, parseText),
	}
	for key, parse := range map[string]func(string) (string, error){
		"s3.endpoint": parseEndpoint, "s3.region": parseText, "s3.profile-name": parseText, "s3.force-virtual-addressing": parseFlagText,
		"s3.access-key-id": parseText, "s3.secret-access-key": parseText, "s3.session-token": parseText,
		"s3.role-arn": parseText, "s3.role-external-id": parseText, "gcs.service.host": parseEndpoint,
		"adls.account-name": parseText, "adls.account-key": parseText, "adls.sas-token": parseText, "adls.connection-string": parseText,
		"adls.tenant-id": parseText, "adls.client-id": parseText, "adls.client-secret": parseText,
	} {
		setters[key] = func(value string) (err error) {
			s.Storage[key], err = parse(strings.TrimSpace(value))
			return err
		}
	}
	return setters
}

func (s Source) secrets() []string {
	athena := []string{s.Athena.AccessKeyID, s.Athena.SecretAccessKey, s.Athena.SessionToken}
	return slices.Concat(athena, secretsInURL(s.Athena.Endpoint), secretsInProperties(s.Storage))
}

// readTelemetry takes out the list of sources, which is no plain setting.
func (f file) readTelemetry(config *Config, section field) error {
	if section.value.Kind != yaml.MappingNode {
		return f.readSettings(config, section)
	}
	fields, err := f.fields(section.value, `"telemetry"`)
	if err != nil {
		return err
	}
	for _, field := range fields {
		field.key = "telemetry." + field.key
		if field.key == sourcesKey || field.value.Kind != yaml.SequenceNode || config.setters()[field.key] != nil {
			err = f.readSection(config, field)
		} else {
			err = f.unknownKey(field.line, field.key, append(slices.Sorted(maps.Keys(config.setters())), sourcesKey))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f file) readSources(config *Config, section field) error {
	if section.value.Kind != yaml.SequenceNode && !isNull(section.value) {
		return f.errorAt(section.line, "%q must be a list", sourcesKey).WithRemedy(`Start each one with "- location:" or "- athena:".`)
	}
	for _, item := range section.value.Content {
		source, err := f.readSource(resolve(item))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(config.Telemetry.Sources, func(other Source) bool { return other.Name == source.Name }) {
			return f.errorAt(item.Line, "an earlier source is also called %q", source.Name).WithRemedy("Give each a name of its own.")
		}
		config.Telemetry.Sources = append(config.Telemetry.Sources, source)
	}
	return nil
}

func (f file) readSource(item *yaml.Node) (Source, error) {
	source := Source{Interval: time.Minute, Storage: map[string]string{}}
	settings, err := f.settings(item, "a source")
	if err != nil {
		return source, err
	}
	setters, isAthena := source.setters(), false
	keys := slices.Sorted(maps.Keys(setters))
	for _, setting := range settings {
		if set := setters[setting.key]; set != nil {
			if err := set(setting.text); err != nil {
				return source, f.errorAt(setting.line, "%s: %w", setting.key, err)
			}
			isAthena = isAthena || strings.HasPrefix(setting.key, "athena.")
		} else if !setting.isEmptySectionOf(keys) {
			return source, f.unknownKey(setting.line, setting.key, keys)
		}
	}
	switch athena := source.Athena; {
	case isAthena && (source.Location != "" || len(source.Storage) > 0):
		return source, f.errorAt(item.Line, "a source has athena keys, and a location or s3 keys too").WithRemedy(`Start the second source with "-".`)
	case source.Location == "" && (athena.Region == "" || len(athena.Workgroups) == 0):
		return source, f.errorAt(item.Line, "a source needs a location, or else athena.region and athena.workgroups")
	case (athena.AccessKeyID == "") != (athena.SecretAccessKey == ""),
		(source.Storage["s3.access-key-id"] == "") != (source.Storage["s3.secret-access-key"] == ""):
		return source, f.errorAt(item.Line, "a source needs both access-key-id and secret-access-key, or neither")
	}
	source.Name = cmp.Or(source.Name, source.Location, "athena:"+source.Athena.Region)
	return source, nil
}

func parseFolder(value string) (string, error) {
	scheme, _, hasScheme := strings.Cut(value, "://")
	if value == "" || hasScheme && !slices.Contains([]string{"file", "s3", "s3a", "s3n", "gs", "abfs", "abfss", "wasb", "wasbs"}, scheme) {
		return "", errors.New("the value is not a folder's path, or an s3://, gs:// or abfss:// prefix")
	}
	return strings.TrimSuffix(expandHome(value), "/") + "/", nil
}

func parseEndpoint(value string) (string, error) {
	if parsed, err := url.Parse(value); err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Hostname() == "" {
		return "", errors.New("the value must start with https:// or http:// and a host")
	}
	return value, nil
}

func parseWorkgroups(value string) ([]string, error) {
	workgroups := commaList(value)
	if len(workgroups) == 0 {
		return nil, errors.New("none is named; Athena's default is primary")
	}
	slices.Sort(workgroups)
	return slices.Compact(workgroups), nil
}

// parseFlagText spells a switch as storage reads it.
func parseFlagText(value string) (string, error) {
	on, err := policy.ParseFlag(value)
	return strconv.FormatBool(on), err
}
