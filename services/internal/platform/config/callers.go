package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// callerLists gives the prefix of the names in each list of callers. Groups are no identities, and have none.
func callerLists() map[string]string {
	return map[string]string{
		"auth.tokens": auth.TokenPrefix, "auth.certificates": auth.CertificatePrefix,
		"auth.oidc.users": auth.OIDCPrefix, "auth.oidc.groups": "",
	}
}

// readAuth reads the auth section, or a part of it under its dotted key.
func (f file) readAuth(config *Config, section field) error {
	access := &config.Access
	if section.key == "auth" {
		access.place = fmt.Sprintf("%s, line %d: ", f.path, section.line)
	}
	if prefix, isList := callerLists()[section.key]; isList {
		return f.readCallers(access, section, prefix)
	}
	if access.setters()[section.key] != nil {
		return f.readSettings(config, section)
	}
	if section.key != "auth" && section.key != "auth.oidc" {
		return f.unknownAuthKey(section, slices.AppendSeq(slices.Collect(maps.Keys(callerLists())), maps.Keys(access.setters())))
	}
	parts, err := f.fields(section.value, section.key)
	if err != nil {
		return err
	}
	for _, part := range parts {
		part.key = section.key + "." + part.key
		if err := f.readAuth(config, part); err != nil {
			return err
		}
	}
	return nil
}

// unknownAuthKey does not quote a key that is long enough to be a misplaced token.
func (f file) unknownAuthKey(unknown field, known []string) error {
	slices.Sort(known)
	if key, _, _ := strings.Cut(unknown.key, ":"); len(key) >= auth.MinTokenLength {
		return f.errorAt(unknown.line, "unknown key; those known here are %s", strings.Join(known, ", "))
	}
	return f.unknownKey(unknown.line, unknown.key, known)
}

func (f file) readCallers(access *Access, list field, prefix string) error {
	if list.value.Kind != yaml.SequenceNode && !isNull(list.value) {
		return f.errorAt(list.line, "%s must be a list", list.key).WithRemedy(`Start each entry with "- name:".`)
	}
	for _, entry := range list.value.Content {
		if err := f.readCaller(access, list.key, prefix, resolve(entry)); err != nil {
			return err
		}
	}
	return nil
}

func (f file) readCaller(access *Access, list, prefix string, entry *yaml.Node) error {
	fields, err := f.fields(entry, "each entry of "+list)
	if err != nil {
		return err
	}
	known, given, registered := []string{"name", "roles"}, map[string]field{}, &access.Grants
	switch prefix {
	case auth.TokenPrefix:
		known = append(known, "token", "sha256")
	case "":
		registered = &access.Groups
	}
	for _, field := range fields {
		if !slices.Contains(known, field.key) {
			return f.unknownAuthKey(field, known)
		}
		given[field.key] = field
	}
	if given["name"].value == nil || given["roles"].value == nil {
		return f.errorAt(entry.Line, "each entry of %s needs a name and roles", list)
	}
	name, err := f.text(given["name"])
	if err != nil {
		return err
	}
	if name = strings.TrimSpace(name); name == "" || given["name"].value.Kind != yaml.ScalarNode {
		return f.errorAt(given["name"].line, "name must hold one name")
	}
	if (*registered)[prefix+name] != nil {
		return f.errorAt(entry.Line, "%s has an entry of this name already", list)
	}
	grants, err := f.readRoles(given["roles"])
	if err != nil {
		return err
	}
	put(registered, prefix+name, grants)
	if prefix != auth.TokenPrefix {
		return nil
	}
	return f.readToken(access, prefix+name, given, entry.Line)
}

func (f file) readToken(access *Access, identity string, given map[string]field, line int) error {
	source, add := given["token"], access.addTokens
	if (source.value == nil) == (given["sha256"].value == nil) {
		return f.errorAt(line, "each entry of auth.tokens needs either token or sha256")
	}
	if source.value == nil {
		source, add = given["sha256"], access.addHexDigests
	}
	list, err := f.text(source)
	if err != nil {
		return err
	}
	if err := add(identity, list); err != nil {
		return f.errorAt(source.line, "%s: %w", source.key, err)
	}
	return nil
}

func (a *Access) addHexDigests(identity, list string) error {
	for _, text := range splitList(list) {
		digest, err := hex.DecodeString(strings.TrimRight(text, " *-")) // sha256sum adds a dash for its input.
		if err != nil || len(digest) != sha256.Size {
			return errors.New(`the value is not 64 hexadecimal digits, such as printf %s "$TOKEN" | sha256sum prints`)
		}
		if err := a.addDigest(identity, [sha256.Size]byte(digest)); err != nil {
			return err
		}
	}
	return nil
}

// readRoles takes "viewer", "operator: [prod.sales, test]", or a list of either.
func (f file) readRoles(roles field) (grants []auth.Grant, err error) {
	for _, item := range items(roles.value) {
		item = resolve(item)
		scoped := []field{{key: item.Value, line: item.Line}}
		if item.Kind != yaml.ScalarNode {
			if scoped, err = f.fields(item, "a role with a scope"); err != nil {
				return nil, err
			}
		}
		for _, role := range scoped {
			more, err := f.readRole(role)
			if err != nil {
				return nil, err
			}
			grants = append(grants, more...)
		}
	}
	if len(grants) == 0 {
		return nil, f.errorAt(roles.line, "roles is empty")
	}
	return grants, nil
}

// readRole takes a field with no value for the whole lake. An empty scope is an error, lest a slip widen a grant.
func (f file) readRole(entry field) (grants []auth.Grant, err error) {
	known := []string{string(auth.Viewer), string(auth.Operator), string(auth.Admin), string(auth.Ingest), string(auth.Service)}
	role := auth.Role(strings.ToLower(entry.key))
	switch {
	case !slices.Contains(known, string(role)):
		return nil, f.errorAt(entry.line, "unknown role; the nearest is %q", words.Nearest(string(role), known)).
			WithRemedy("The roles are %s. Give one a scope as in operator: prod.sales.", strings.Join(known, ", "))
	case entry.value == nil:
		return []auth.Grant{{Role: role}}, nil
	case role == auth.Service:
		return nil, f.errorAt(entry.line, "the service role takes no scope, since services work on the whole lake")
	}
	scopes, err := f.text(entry)
	if err != nil {
		return nil, err
	}
	for _, scope := range splitList(scopes) {
		if slices.Contains(strings.Split(scope, "."), "") || strings.ContainsAny(scope, "*?[") {
			return nil, f.errorAt(entry.line, "a scope of %s is not a catalog or a namespace, such as prod or prod.sales", role).
				WithRemedy("A scope holds all that is under it, and takes no wildcard. For the whole lake, name the role alone.")
		}
		grants = append(grants, auth.Grant{Role: role, Scope: scope})
	}
	return grants, nil
}
