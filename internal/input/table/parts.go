package table

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// maxIndex bounds the bytes of the parts that list sheets and styles, which are decoded whole.
const maxIndex = 16 << 20

// parts is the archive of XML files that make a workbook (ECMA-376). They are read
// as streams, and only when needed: most of an export is sheets that nobody asks for.
//
// Excelize streams a cell's value but not its format, formula or merging. With formats
// and merging it takes 1,200 MB and 16 s for an export of 20,000 VMs, against 120 MB and 4 s.
type parts struct {
	archive *zip.Reader
	// room is how many more bytes may be unpacked.
	room int64
}

// open trusts the size stated, as package zip reads no further than that.
func (p *parts) open(name string, limit uint64) (io.ReadCloser, error) {
	at := slices.IndexFunc(p.archive.File, func(f *zip.File) bool {
		return strings.EqualFold(strings.ReplaceAll(f.Name, `\`, "/"), name)
	})
	if at < 0 {
		return nil, fmt.Errorf("it has no part %.100q: save it as .xlsx", name)
	}
	part := p.archive.File[at]
	if part.UncompressedSize64 > limit {
		return nil, fmt.Errorf("%.100s is past the limit of %d MiB unpacked: save the sheet as CSV", name, limit>>20)
	}
	if p.room -= int64(part.UncompressedSize64); p.room < 0 {
		return nil, fmt.Errorf("it is past the limit of %d MiB unpacked: delete the sheets that are not needed", MaxWorkbook>>20)
	}
	return part.Open()
}

func (p *parts) decode(name string, out any) error {
	part, err := p.open(name, maxIndex)
	if err != nil {
		return err
	}
	defer part.Close()
	return xml.NewDecoder(part).Decode(out)
}

// A link leads from one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// links returns the parts that one leads to, by id and by kind, such as "styles".
func (p *parts) links(from string) (byID, byKind map[string]string, err error) {
	var all struct{ Relationship []link }
	folder, name := path.Split(from)
	err = p.decode(folder+"_rels/"+name+".rels", &all)
	byID, byKind = map[string]string{}, map[string]string{}
	for _, l := range all.Relationship {
		target, absolute := strings.CutPrefix(strings.ReplaceAll(l.Target, `\`, "/"), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		byID[l.ID], byKind[path.Base(l.Type)] = target, target
	}
	return byID, byKind, err
}

// walk calls start and end for each element of a part. End is given the value or
// text, if any, that has been passed since the last cell or shared string began.
func (p *parts) walk(name string, start func(xml.StartElement) error, end func(element string, text []byte) error) error {
	part, err := p.open(name, MaxPart)
	if err != nil {
		return err
	}
	defer part.Close()
	var text []byte
	depth, inText, phonetic := 0, false, false
	for decoder := xml.NewDecoder(part); err == nil; {
		var token xml.Token
		token, err = decoder.RawToken()
		switch t := token.(type) {
		case xml.StartElement:
			if t.Name.Local == "c" || t.Name.Local == "si" {
				text = text[:0]
			}
			phonetic = phonetic || t.Name.Local == "rPh"
			depth, inText, err = depth+1, !phonetic && (t.Name.Local == "v" || t.Name.Local == "t"), start(t)
		case xml.EndElement:
			phonetic = phonetic && t.Name.Local != "rPh"
			depth, inText, err = depth-1, false, end(t.Name.Local, text)
		case xml.CharData:
			if inText {
				text = append(text, t...)
			}
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case depth != 0:
		return fmt.Errorf("%.100s is cut short", name)
	}
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
