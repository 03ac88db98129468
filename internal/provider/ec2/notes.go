package ec2

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/api/v1alpha1"
)

// A note is stored in tags, in the form that machine/aws.py also reads and writes. Its text is escaped as in a URL and
// cut into parts, and the first part that is not full is the last. So a shorter text needs no tag to be removed.
const (
	notePrefix  = v1alpha1.MarkPrefix + "note-"
	maxTagKey   = 128
	maxTagValue = 256
)

func partKey(note string, i int) string {
	if i == 0 {
		return notePrefix + note
	}
	return notePrefix + note + "." + strconv.Itoa(i)
}

// NoteTags spells notes as tags. It leaves out the empty ones.
func NoteTags(notes map[string]string) map[string]string {
	tags := map[string]string{}
	for note, text := range notes {
		var escaped strings.Builder
		for _, b := range []byte(text) {
			if b <= ' ' || b > '~' || b == '%' {
				fmt.Fprintf(&escaped, "%%%02X", b)
			} else {
				escaped.WriteByte(b)
			}
		}
		whole := escaped.String()
		for i := 0; whole != "" && i*maxTagValue <= len(whole); i++ {
			tags[partKey(note, i)] = whole[i*maxTagValue : min((i+1)*maxTagValue, len(whole))]
		}
	}
	return tags
}

// Notes reads the notes among tags.
func Notes(tags map[string]string) map[string]string {
	notes := map[string]string{}
	for key := range tags {
		note, isNote := strings.CutPrefix(key, notePrefix)
		if !isNote || strings.Contains(note, ".") {
			continue
		}
		whole := ""
		for i := 0; len(whole) == i*maxTagValue; i++ {
			whole += tags[partKey(note, i)]
		}
		// A damaged note reads as a missing one.
		notes[note], _ = url.PathUnescape(whole)
	}
	return notes
}

// partsOf returns the keys of the tags that hold a note.
func partsOf(tags map[string]string, note string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tags)), func(key string) bool {
		return key != notePrefix+note && !strings.HasPrefix(key, notePrefix+note+".")
	})
}

func encode[T any](value T) string {
	data, _ := json.Marshal(value) // Only plain data comes here.
	return string(data)
}
