package observe

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

func TestProfilesMustBeOfOneBuild(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, mappings := range map[string][]*profile.Mapping{
		"shop":    {{ID: 1, File: "/bin/shop", BuildID: "a1"}},
		"moved":   {{ID: 1, File: "/srv/shop", BuildID: "a1"}},
		"rebuilt": {{ID: 1, File: "/bin/shop", BuildID: "b2"}},
		"old":     {{ID: 1, File: "/bin/shop"}},
		"other":   {{ID: 1, File: "/bin/indexer"}},
		"unnamed": nil,
	} {
		p := profile.Profile{Mapping: mappings, SampleType: []*profile.ValueType{{Type: "contentions", Unit: "count"}, {Type: "delay", Unit: "nanoseconds"}}}
		var b bytes.Buffer
		if err := errors.Join(p.Write(&b), os.WriteFile(name, b.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for names, refused := range map[string]bool{"shop moved unnamed": false, "unnamed old old": false, "shop unnamed rebuilt": true, "old other": true} {
		if _, err := Files(t.Context(), strings.Fields(names)); (err != nil) != refused || refused && !strings.Contains(fmt.Sprint(err), "another program") {
			t.Errorf("%s: %v", names, err)
		}
	}
}
