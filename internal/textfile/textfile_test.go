package textfile_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/textfile"
)

func TestSavedFormsReadCleanAndWriteBack(t *testing.T) {
	for name, raw := range map[string]string{
		"clean":             "a\n\né\n",
		"BOM":               "\xef\xbb\xbfa\n\né\n",
		"CRLF":              "a\r\n\r\né\r\n",
		"doubled CR":        "a\r\r\n\r\r\né\r\r\n",
		"CR":                "a\r\ré\r",
		"Latin-1":           "a\n\n\xe9\n",
		"UTF-16LE":          "\xff\xfea\x00\n\x00\n\x00\xe9\x00\n\x00",
		"UTF-16BE":          "\xfe\xff\x00a\x00\n\x00\n\x00\xe9\x00\n",
		"UTF-16LE, no mark": "a\x00\n\x00\n\x00\xe9\x00\n\x00",
	} {
		text, enc, err := textfile.Decode([]byte(raw))
		if text != "a\n\né\n" || err != nil {
			t.Errorf("%s: read %q, %v", name, text, err)
		}
		if got := string(enc.Encode(text)); got != raw {
			t.Errorf("%s: wrote %q, want %q", name, got, raw)
		}
	}
}

func TestWindowsPunctuationIsReadAsWritten(t *testing.T) {
	for _, raw := range []string{"\x93a\x94 \x96 5\x80\x81", "\xef\xbb\xbf\x93a\x94 \x96 5\x80\x81"} {
		text, enc, err := textfile.Decode([]byte(raw))
		if text != "“a” – 5€\u0081" || err != nil || string(enc.Encode(text)) != raw {
			t.Errorf("%q reads as %q, %v, and is written as %q", raw, text, err, enc.Encode(text))
		}
		if got, _, _ := textfile.Decode(enc.Encode(text + "日")); got != text+"日" {
			t.Errorf("with a character that it lacks, %q reads as %q", raw, got)
		}
	}
}

func TestReadRefusesByName(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(
		syscall.Mkfifo("pipe", 0o600),
		os.Mkdir("folder", 0o700),
		os.WriteFile("large", []byte("123456789"), 0o600),
		os.WriteFile("fits", []byte("12345678"), 0o600),
		os.WriteFile("binary", []byte("ab\x00c"), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{
		"pipe": textfile.ErrSpecial, "folder": textfile.ErrSpecial, "large": textfile.ErrTooLarge,
		"binary": textfile.ErrBinary, "absent": fs.ErrNotExist, "fits": nil,
	} {
		if _, _, err := textfile.Read(name, 8); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"))
	f.Add([]byte("a\r\r\nb\rc\xe9"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, enc, err := textfile.Decode(raw)
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") || strings.HasPrefix(text, "\ufeff") {
			t.Errorf("%q reads as %q", raw, text)
		}
		if again, _, _ := textfile.Decode(enc.Encode(text)); err == nil && again != text {
			t.Errorf("%q reads as %q, and once written back as %q", raw, text, again)
		}
	})
}
