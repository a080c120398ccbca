package web

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

func TestModulesAreJoinedAfterThoseThatTheyImport(t *testing.T) {
	scripts, err := joinModules(fstest.MapFS{
		"app.js":       {Data: []byte("import * as a from \"./views/a.js\";\nimport { one } from \"./one.js\";\na.draw(one);\n")},
		"views/a.js":   {Data: []byte("import { one } from \"../one.js\";\nexport async function draw() {}\n")},
		"one.js":       {Data: []byte("export const one = 1;\nexport class Two {}\n")},
		"views/far.js": {Data: []byte("import { one } from \"../one.js\";\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"views/far.js": "",
		"views/a.js":   "import { modules } from \"./../app.js\";\nexport const { draw } = modules[\"views/a.js\"];\n",
		"app.js": `export const modules = {};

{ // one.js
const one = 1;
class Two {}
modules["one.js"] = { one, Two };
}

{ // views/a.js
const { one } = modules["one.js"];
async function draw() {}
modules["views/a.js"] = { draw };
}

{ // app.js
const a = modules["views/a.js"];
const { one } = modules["one.js"];
a.draw(one);
modules["app.js"] = {  };
}
`,
	} {
		if scripts[name] != want {
			t.Errorf("%s is served as\n%s\nwant\n%s", name, scripts[name], want)
		}
	}
}

func TestAFormThatCannotBeJoinedIsRefused(t *testing.T) {
	for _, line := range []string{`export let n = 0;`, `export default 1;`, `import { a as b } from "./a.js";`, `import a from "./a.js";`} {
		_, err := joinModules(fstest.MapFS{"app.js": {Data: []byte(line)}, "a.js": {}})
		if err == nil || !strings.Contains(err.Error(), "because of the line") {
			t.Errorf("%s: got %v, want it refused", line, err)
		}
	}
}

func TestThePagesOwnModulesCanBeJoined(t *testing.T) {
	files, err := fs.Sub(assets, "assets")
	if err != nil {
		t.Fatal(err)
	}
	if scripts, err := joinModules(files); err != nil || scripts["views/overview/view.js"] == "" {
		t.Errorf("the first view is not among the joined modules: %v", err)
	}
}
