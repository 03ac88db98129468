package localplane

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

type etcd struct {
	url   string
	close func()
}

// startEtcd serves etcd on a loopback port to the holder of one client certificate.
// A unix socket would need no keys, but its path may have only about 100 bytes, which a deep folder exceeds.
func startEtcd(dir string, died func(error)) (*etcd, error) {
	serving, err := etcdTLS(dir)
	if err != nil {
		return nil, err
	}
	log, err := createLog(dir, "etcd")
	if err != nil {
		return nil, err
	}
	cfg := embed.NewConfig()
	cfg.Dir = pathIn(dir, "etcd")
	// A lone member has no peer to listen for, and no reason to wait long before it elects itself.
	cfg.ListenPeerUrls, cfg.ListenClientUrls = nil, nil
	cfg.TickMs, cfg.ElectionMs = 20, 100
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(zapcore.NewCore(
		zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), zapcore.Lock(log), zap.ErrorLevel)))
	member, err := embed.StartEtcd(cfg)
	if err != nil {
		_ = log.Close()
		return nil, fmt.Errorf("starting etcd in %s: %w", cfg.Dir, err)
	}
	stopMember := func() {
		member.Close()
		_ = log.Close()
	}
	listener, err := net.Listen("tcp", address(0))
	if err != nil {
		stopMember()
		return nil, err
	}

	// Serving gRPC here, rather than through etcd's own listeners, leaves out its HTTP endpoints
	// and lets the API server start while the member is still being elected.
	server := v3rpc.Server(member.Server, serving, nil)
	go func() {
		select {
		case <-member.Server.ReadyNotify():
			go func() { _ = server.Serve(listener) }()
		case <-member.Server.StopNotify():
		}
		<-member.Server.StopNotify()
		died(fmt.Errorf("etcd stopped; its log is %s", log.Name()))
	}()
	return &etcd{url: Endpoint(portOf(listener)), close: func() {
		server.Stop()
		_ = listener.Close()
		stopMember()
	}}, nil
}

// etcdTLS makes a CA for this start alone, so that no user of the cluster can go round the API server.
func etcdTLS(dir string) (*tls.Config, error) {
	ca, err := newAuthority("davit-local-etcd")
	if err != nil {
		return nil, err
	}
	client, err := ca.Client(apiServer, nil, time.Until(ca.Expiry()))
	if err != nil {
		return nil, err
	}
	if err := client.write(dir, etcdClient); err != nil {
		return nil, err
	}
	if err := WriteFile(certFile(dir, etcdCA), ca.CertPEM()); err != nil {
		return nil, err
	}
	serving, err := ca.ServerTLS()
	if err != nil {
		return nil, err
	}
	serving.ClientAuth, serving.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	serving.ClientCAs.AddCert(ca.cert)
	return serving, nil
}
