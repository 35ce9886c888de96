package words

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestSnippetsCompile(t *testing.T) {
	dir, overlay := t.TempDir(), map[string]string{}
	var packages []string
	for cure, snippet := range snippets {
		file, pkg := filepath.Join(dir, fmt.Sprint(cure, ".go")), fmt.Sprint("./snippet-", cure)
		inModule, _ := filepath.Abs(pkg + "/snippet.go")
		overlay[inModule], packages = file, append(packages, pkg)
		if err := os.WriteFile(file, []byte("package snippet\n"+snippet+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	data, _ := json.Marshal(map[string]any{"Replace": overlay})
	if err := os.WriteFile(filepath.Join(dir, "overlay"), data, 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", append([]string{"build", "-overlay", filepath.Join(dir, "overlay")}, packages...)...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
