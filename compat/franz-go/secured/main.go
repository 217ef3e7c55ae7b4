// Command secured writes and reads with franz-go over TLS: with each SASL mechanism, and with a certificate.
//
// Its arguments are a listener with SASL, one that asks for certificates, and the folder of the certificates.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const topic = "sealed"

func main() {
	secure, mutual, folder := os.Args[1], os.Args[2], os.Args[3]
	authority, err := os.ReadFile(filepath.Join(folder, "authority.pem"))
	must("the authority", err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	withLogin := func(mechanism sasl.Mechanism) []kgo.Opt {
		return []kgo.Opt{kgo.SeedBrokers(secure), kgo.DialTLSConfig(&tls.Config{RootCAs: roots}), kgo.SASL(mechanism)}
	}

	for _, mechanism := range []sasl.Mechanism{
		plain.Auth{User: "bob", Pass: "bob-secret"}.AsMechanism(),
		scram.Auth{User: "bob", Pass: "bob-secret"}.AsSha256Mechanism(),
		scram.Auth{User: "bob", Pass: "bob-secret"}.AsSha512Mechanism(),
	} {
		must(mechanism.Name(), roundTrip(mechanism.Name(), withLogin(mechanism)))
	}

	carol, err := tls.LoadX509KeyPair(filepath.Join(folder, "carol.pem"), filepath.Join(folder, "carol.pem"))
	must("carol's key", err)
	certified := &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{carol}}
	must("a certificate", roundTrip("certified", []kgo.Opt{kgo.SeedBrokers(mutual), kgo.DialTLSConfig(certified)}))

	guesser, err := kgo.NewClient(withLogin(scram.Auth{User: "bob", Pass: "guess"}.AsSha256Mechanism())...)
	must("a client", err)
	if err := guesser.Ping(context.Background()); !errors.Is(err, kerr.SaslAuthenticationFailed) {
		log.Fatalf("a wrong password gave %v", err)
	}
}

// roundTrip writes a value, and reads up to it.
func roundTrip(value string, options []kgo.Opt) error {
	deadline, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := kgo.NewClient(append(options, kgo.ConsumeTopics(topic))...)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.ProduceSync(deadline, &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr(); err != nil {
		return fmt.Errorf("writing: %w", err)
	}
	for {
		fetches := client.PollFetches(deadline)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading: %w", err)
		}
		for _, record := range fetches.Records() {
			if string(record.Value) == value {
				return nil
			}
		}
	}
}

func must(what string, err error) {
	if err != nil {
		log.Fatalf("%s: %v", what, err)
	}
}
