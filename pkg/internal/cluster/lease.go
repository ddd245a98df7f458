package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	leaseclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

// A holder gives up after leaseGiveUp without a renewal, and others take over only after
// leaseDuration, so two runs never write at once.
const (
	leaseDuration = 15 * time.Second
	leaseGiveUp   = 11 * time.Second
	leaseRenewal  = 3 * time.Second
	leasePoll     = 500 * time.Millisecond
)

// errLeaseLost is the cause of a context that ended because its Lease did.
var errLeaseLost = errors.New("lost the release's Lease, so another run may be writing; stopped")

// Lease is the right to write one release.
type Lease struct {
	client leaseclient.LeaseInterface
	name   string
	holder string
	// latest is the Lease as the server last returned it, and renewed is when the last write that it accepted was sent.
	latest  *coordinationv1.Lease
	renewed time.Time

	stop    context.CancelCauseFunc
	stopped chan struct{}
}

// LeaseName returns the name of a release's Lease.
func LeaseName(release string) string { return "keelson-" + release }

// Lock takes a release's Lease and keeps renewing it. While another run renews the Lease, Lock waits, and
// calls waiting with that run's name. The returned context ends if the Lease is lost.
func (c *Client) Lock(ctx context.Context, namespace, release string, waiting func(holder string)) (context.Context, *Lease, error) {
	host, _ := os.Hostname() // only people read it
	l := &Lease{
		client: c.Leases.Leases(namespace), name: LeaseName(release),
		holder: fmt.Sprintf("%s, process %d (%s)", host, os.Getpid(), rand.Text()[:6]), stopped: make(chan struct{}),
	}
	if err := l.acquire(ctx, waiting); err != nil {
		return ctx, nil, fmt.Errorf("take the Lease %s/%s: %w", namespace, l.name, err)
	}
	held, lose := context.WithCancelCause(ctx)
	// Renewal outlives a signal: the run still has to record how it ended.
	var renewing context.Context
	renewing, l.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		defer close(l.stopped)
		lose(l.renew(renewing))
	}()
	return held, l, nil
}

// acquire judges expiry by how long the Lease has stood still on this machine's clock, not
// by the time written in it, so a skewed clock cannot displace a live holder.
func (l *Lease) acquire(ctx context.Context, waiting func(holder string)) error {
	var seenVersion, seenHolder string
	var seenAt time.Time
	var current *coordinationv1.Lease
	for ctx.Err() == nil {
		if current == nil || current.ResourceVersion == seenVersion && time.Since(seenAt) > leaseDuration {
			err := l.take(ctx, current)
			lostRace := apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || current != nil && apierrors.IsNotFound(err)
			if !lostRace {
				return err
			}
		} else {
			select {
			case <-ctx.Done():
			case <-time.After(leasePoll):
			}
		}
		var err error
		current, err = l.client.Get(ctx, l.name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			current = nil
			continue
		}
		if err != nil {
			return err
		}
		if current.ResourceVersion != seenVersion {
			seenVersion, seenAt = current.ResourceVersion, time.Now()
		}
		if holder := holderOf(current); holder != seenHolder {
			seenHolder = holder
			waiting(holder)
		}
	}
	return context.Cause(ctx)
}

func holderOf(lease *coordinationv1.Lease) string {
	if lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

// take is not cancelled halfway, or a signal could leave a Lease that nobody releases.
func (l *Lease) take(ctx context.Context, expired *coordinationv1.Lease) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseGiveUp)
	defer cancel()
	now := metav1.NowMicro()
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: l.name, Labels: map[string]string{"app.kubernetes.io/managed-by": "keelson"}},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
			AcquireTime: &now, RenewTime: &now,
		},
	}
	l.renewed = time.Now()
	return RetryUnlessApplied(ctx, func() error {
		if expired == nil {
			return l.keep(l.client.Create(ctx, lease, metav1.CreateOptions{FieldManager: FieldManager}))
		}
		lease.ResourceVersion = expired.ResourceVersion
		return l.keep(l.client.Update(ctx, lease, metav1.UpdateOptions{FieldManager: FieldManager}))
	}, func() (bool, error) {
		err := l.readAgain(ctx)
		if errors.Is(err, errLeaseLost) {
			return false, nil
		}
		return err == nil, err
	})
}

// keep takes the result of a request.
func (l *Lease) keep(lease *coordinationv1.Lease, err error) error {
	if err == nil {
		l.latest = lease
	}
	return err
}

// renew makes one request for each renewal, and counts the pause from when it was sent. So the Lease holds as
// long as the server answers within half of leaseGiveUp.
func (l *Lease) renew(ctx context.Context) error {
	for pause := leaseRenewal - time.Since(l.renewed); ; {
		select {
		case <-ctx.Done():
			return context.Canceled
		case <-time.After(pause):
		}
		sent := time.Now()
		attempt, cancel := context.WithDeadline(ctx, l.renewed.Add(leaseGiveUp))
		lease := l.latest.DeepCopy()
		lease.Spec.RenewTime = new(metav1.NowMicro())
		err := l.keep(l.client.Update(attempt, lease, metav1.UpdateOptions{FieldManager: FieldManager}))
		// It is another run's now, or our own last renewal has landed without an answer.
		lost := (apierrors.IsConflict(err) || apierrors.IsNotFound(err)) && errors.Is(l.readAgain(attempt), errLeaseLost)
		cancel()
		switch {
		case err == nil:
			l.renewed, pause = sent, leaseRenewal-time.Since(sent)
		case lost:
			return errLeaseLost
		case time.Since(l.renewed) >= leaseGiveUp:
			return fmt.Errorf("lost the release's Lease, which could not be renewed for %s; stopped. "+
				"If the server is overloaded, lower --concurrency", leaseGiveUp)
		default:
			pause = leasePoll - time.Since(sent)
		}
	}
}

// readAgain gives errLeaseLost if the Lease is no longer ours.
func (l *Lease) readAgain(ctx context.Context) error {
	lease, err := l.client.Get(ctx, l.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && holderOf(lease) != l.holder {
		return errLeaseLost
	}
	return l.keep(lease, err)
}

// Release deletes the Lease if it is still ours. It tries for as long as the Lease would last anyway.
func (l *Lease) Release(ctx context.Context) error {
	l.stop(nil)
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseDuration)
	defer cancel()
	for {
		err := RetryIdempotent(ctx, func() error {
			return l.client.Delete(ctx, l.name, *metav1.NewRVDeletionPrecondition(l.latest.ResourceVersion))
		})
		if apierrors.IsConflict(err) { // it is another run's, or our own last renewal has landed late
			err = l.readAgain(ctx)
			if err == nil {
				continue
			}
		}
		if errors.Is(err, errLeaseLost) || apierrors.IsNotFound(err) {
			return nil
		}
		return err
	}
}
