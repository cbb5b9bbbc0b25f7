package trash

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var secretKind = schema.GroupKind{Kind: "Secret"}

// parseRecipients never quotes a key, since it may be a private one that was given by mistake.
func parseRecipients(keys []string) (all []age.Recipient, _ error) {
	for i, key := range keys {
		recipients, err := age.ParseRecipients(strings.NewReader(key))
		if err != nil {
			return nil, fmt.Errorf("--trash-recipient number %d is not an age public key, which begins with age1", i+1)
		}
		all = append(all, recipients...)
	}
	if len(all) > 0 {
		if _, err := encrypt(nil, all); err != nil {
			return nil, fmt.Errorf("the keys of --trash-recipient cannot be used together: %w", err)
		}
	}
	return all, nil
}

func encrypt(text []byte, recipients []age.Recipient) ([]byte, error) {
	var sealed bytes.Buffer
	writer, err := age.Encrypt(&sealed, recipients...)
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(text)
	err = errors.Join(err, writer.Close())
	return sealed.Bytes(), err
}

// ReadIdentities reads the private keys in a file that age-keygen wrote.
func ReadIdentities(path string) ([]age.Identity, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	identities, err := age.ParseIdentities(file)
	if err != nil { // which may quote the file
		return nil, fmt.Errorf("%s does not hold age private keys, as age-keygen writes them", path)
	}
	return identities, nil
}

func decrypt(sealed []byte, identities []age.Identity) ([]byte, error) {
	reader, err := age.Decrypt(bytes.NewReader(sealed), identities...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
