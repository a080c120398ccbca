package lint

import (
	"cmp"
	"net/url"
	"path"

	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// object is one of JSON.
type object = map[string]any

// SARIF returns the report in the form that code scanning takes, SARIF 2.1.0, ready to be encoded as JSON.
func (r *Report) SARIF(version string) any {
	var described []object
	for _, rule := range rules {
		described = append(described, object{
			"id":                   rule.name,
			"shortDescription":     object{"text": rule.summary},
			"fullDescription":      object{"text": rule.summary},
			"help":                 object{"text": rule.summary + " `coord context lint` says what to do about it."},
			"defaultConfiguration": object{"level": rule.severity},
		})
	}
	results := []object{}
	for _, f := range r.Findings {
		results = append(results, sarifResult(f, cmp.Or(r.anchors[f.Source], f.Source)))
	}

	return object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":    object{"driver": object{"name": "coord", "version": version, "rules": described}},
			"results": results,
		}},
	}
}

// sarifResult puts a finding at a line of a file, since code scanning shows no other.
func sarifResult(f *coordv1.LintFinding, file string) object {
	result := object{
		"ruleId":    f.Rule,
		"ruleIndex": ruleIndex(f.Rule),
		"level":     f.Severity,
		"message":   object{"text": f.Message + ". Fix: " + f.Fix + "."},
		"locations": []object{{"physicalLocation": object{
			"artifactLocation": object{"uri": (&url.URL{Path: file}).String(), "uriBaseId": "%SRCROOT%"},
			"region":           object{"startLine": max(f.Line, 1)},
		}}},
	}
	if f.Client != "" {
		result["properties"] = object{"client": f.Client}
	}
	return result
}

// anchors returns, for each folder of skills, the file at which a finding about that folder is shown.
func (c *checkout) anchors() map[string]string {
	files := map[string]string{}
	for _, r := range c.judged {
		if dir := path.Dir(r.Source); r.Kind == snapshot.Skill && files[dir] == "" {
			files[dir] = fileOf(r)
		}
	}
	return files
}
