// Package trust says which certificates of a cluster's server are believed.
package trust

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Config trusts the CAs in a PEM file, or the one certificate with a SHA-256, or else the system's roots.
func Config(caFile, sha string) (*tls.Config, error) {
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	switch {
	case caFile != "" && sha != "":
		return nil, errors.New("give a CA file or a fingerprint, not both")
	case caFile != "":
		text, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	case sha != "":
		want, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(sha), ":", ""))
		if err != nil || len(want) != sha256.Size {
			return nil, errors.New("a fingerprint is a SHA-256: 64 hex digits, with or without colons")
		}
		trust.InsecureSkipVerify = true //nolint:gosec // The fingerprint takes the place of the chain.
		trust.VerifyConnection = func(state tls.ConnectionState) error {
			if got := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(got[:], want) {
				return fmt.Errorf("the certificate's fingerprint is %s, not the one given", Fingerprint(state.PeerCertificates[0]))
			}
			return nil
		}
	}
	return trust, nil
}

// Fingerprint writes a certificate's SHA-256 as servers show it.
func Fingerprint(certificate *x509.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(certificate.Raw)), " ", ":")
}
