package cloudapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Settings is a connection. The JSON names are those of the triton program's profiles.
type Settings struct {
	URL      string `json:"url"`
	Account  string `json:"account"`
	User     string `json:"user"`
	KeyID    string `json:"keyId"`
	Insecure bool   `json:"insecure"`
	// Key is a private key's text. Without it, the key is looked for by KeyID.
	Key string `json:"-"`
}

func variable(name string) string { return cmp.Or(os.Getenv("TRITON_"+name), os.Getenv("SDC_"+name)) }

// Complete fills in what is missing from the profile that TRITON_PROFILE names, or else from the TRITON_ variables.
func (s Settings) Complete() (Settings, error) {
	usual := Settings{URL: variable("URL"), Account: variable("ACCOUNT"), User: variable("USER"), KeyID: variable("KEY_ID")}
	usual.Insecure, _ = strconv.ParseBool(variable("TLS_INSECURE"))
	material := variable("KEY_MATERIAL")
	if name := os.Getenv("TRITON_PROFILE"); name != "" && name != "env" {
		home, _ := os.UserHomeDir()
		data, err := os.ReadFile(filepath.Join(home, ".triton", "profiles.d", filepath.Base(name)+".json"))
		if usual, material = (Settings{}), ""; err == nil {
			err = json.Unmarshal(data, &usual)
		}
		if err != nil {
			return s, fmt.Errorf("reading the Triton profile %s: %w", name, err)
		}
	}
	// A user belongs to its account, and a lax certificate check to its server.
	if s.Account == "" {
		s.Account, s.User = usual.Account, cmp.Or(s.User, usual.User)
	}
	s.URL = strings.TrimSuffix(cmp.Or(s.URL, usual.URL), "/")
	s.Insecure = s.Insecure || usual.Insecure && (usual.URL == "" || s.URL == strings.TrimSuffix(usual.URL, "/"))
	if s.Key != "" {
		return s, nil
	}
	s.KeyID, s.Key = cmp.Or(s.KeyID, usual.KeyID), material
	if material != "" && !strings.Contains(material, "PRIVATE KEY") {
		data, err := os.ReadFile(material)
		if err != nil {
			// The error would repeat the value, which may be a damaged key.
			return s, errors.New("TRITON_KEY_MATERIAL is neither a private key nor the path of a readable one")
		}
		s.Key = string(data)
	}
	return s, nil
}

func (s Settings) check() error {
	if s.URL == "" || s.Account == "" {
		return errors.New("there is no Triton connection; set TRITON_URL and TRITON_ACCOUNT, or TRITON_PROFILE, or give spec.triton in a ProviderConfig")
	}
	u, err := url.Parse(s.URL)
	if err != nil || u.Host == "" || u.User != nil {
		return errors.New("the URL of Triton is not usable; write it as https://HOST")
	}
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme != "https" && (u.Scheme != "http" || !address.IsLoopback() && u.Hostname() != "localhost") {
		return fmt.Errorf("%s is not https, and whoever sees a signed request can act as you for minutes; use https", s.URL)
	}
	return nil
}

// Login is the account, or ACCOUNT/USER for a sub-user.
func (s Settings) Login() string { return strings.TrimSuffix(s.Account+"/"+s.User, "/") }
