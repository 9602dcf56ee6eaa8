// Reads one claim a line as JSON, and prints "ok" or why Go's sumdb packages refuse it.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type signed struct{ Key, Note string }

// With Old it is a consistency proof, with Event an inclusion proof, and else a checkpoint alone.
type claim struct {
	Head  signed
	Old   *signed
	Event *string
	Index int64
	Proof []tlog.Hash
}

func (s signed) open() (size int64, root tlog.Hash, err error) {
	verifier, err := note.NewVerifier(s.Key)
	if err != nil {
		return
	}
	opened, err := note.Open([]byte(s.Note), note.VerifierList(verifier))
	if err != nil {
		return
	}
	// tlog.ParseTree takes only the origin of Go's own database.
	lines := strings.Split(opened.Text, "\n")
	if size, err = strconv.ParseInt(lines[1], 10, 64); err != nil {
		return
	}
	root, err = tlog.ParseHash(lines[2])
	return
}

func (c claim) check() error {
	size, root, err := c.Head.open()
	if err != nil {
		return err
	}
	if c.Event != nil {
		return tlog.CheckRecord(c.Proof, size, root, c.Index, tlog.RecordHash([]byte(*c.Event)))
	}
	if c.Old != nil {
		oldSize, oldRoot, err := c.Old.open()
		if err != nil {
			return err
		}
		return tlog.CheckTree(c.Proof, size, root, oldSize, oldRoot)
	}
	return nil
}

func main() {
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var c claim
		if err := input.Decode(&c); err != nil {
			panic(err)
		}
		if err := c.check(); err != nil {
			fmt.Printf("%q\n", err)
		} else {
			fmt.Println("ok")
		}
	}
}
