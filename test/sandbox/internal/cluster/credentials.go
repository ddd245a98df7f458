package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// credentials are made afresh for each cluster, so a client that is pointed at
// the wrong one fails as it would in a real fleet. All but the token are PEM.
type credentials struct {
	token                   string
	authority               []byte
	servingCert, servingKey []byte
	signingKey              []byte
}

func newCredentials(cluster string) (credentials, error) {
	c := credentials{token: rand.Text()}
	authorityKey, _, err := newKey()
	if err != nil {
		return c, err
	}
	authority := certificate("keelson sandbox " + cluster)
	authority.IsCA = true
	authority.BasicConstraintsValid = true
	authority.KeyUsage = x509.KeyUsageCertSign
	c.authority, err = sign(authority, authorityKey, authority, authorityKey)
	if err != nil {
		return c, err
	}

	var servingKey *ecdsa.PrivateKey
	servingKey, c.servingKey, err = newKey()
	if err != nil {
		return c, err
	}
	serving := certificate("kube-apiserver")
	serving.KeyUsage = x509.KeyUsageDigitalSignature
	serving.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	serving.DNSNames = []string{"localhost"}
	serving.IPAddresses = []net.IP{net.ParseIP(loopback)}
	c.servingCert, err = sign(serving, servingKey, authority, authorityKey)
	if err != nil {
		return c, err
	}
	_, c.signingKey, err = newKey()
	return c, err
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, encoded, err
}

func certificate(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(1, 0, 0)}
}

func sign(subject *x509.Certificate, subjectKey *ecdsa.PrivateKey, issuer *x509.Certificate, issuerKey *ecdsa.PrivateKey) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, subject, issuer, subjectKey.Public(), issuerKey)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}
