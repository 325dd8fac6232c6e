package store

// This file keeps the end of each tenant's own chain of entries in the record, and begins those chains in a record of
// format 1, which has none.

import (
	"maps"
	"slices"

	"sandchain/pkg/audit"
)

const recordFormat = 2

// tenantHead is not signed. If it is edited, the tenant's next entry does not follow its last, which verification finds.
type tenantHead struct {
	entries, lastAt int64
	digest          string
}

func (h tenantHead) extend(line []byte) tenantHead {
	return tenantHead{entries: h.entries + 1, lastAt: h.lastAt, digest: audit.TenantDigest(h.digest, line)}
}

// read leaves h as it is if the tenant has no entries.
func (h *tenantHead) read(tenant string) statement {
	return one(`SELECT entries, digest, last_at FROM tenant_heads WHERE tenant = $1`, args{tenant}, &h.entries, &h.digest, &h.lastAt)
}

func (h tenantHead) write(tenant string) statement {
	return change(`INSERT INTO tenant_heads (tenant, entries, digest, last_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (tenant) DO UPDATE SET entries = $2, digest = $3, last_at = $4`, tenant, h.entries, h.digest, h.lastAt)
}

// upgradeRecord appends, for each tenant of a record in format 1, an entry that holds the count and digest of its entries.
func upgradeRecord(t *tx, signer *recordSigner) error {
	var upgraded bool
	if err := t.scan(`SELECT count(*) FROM (SELECT 1 FROM tenant_heads LIMIT 1) h`, nil, &upgraded); err != nil || upgraded {
		return err
	}
	heads := map[string]tenantHead{}
	for row, err := range recordRows(t.ctx, t.conn) {
		if err != nil {
			return err
		}
		heads[row.tenant] = heads[row.tenant].extend(row.line)
	}
	for _, tenant := range slices.Sorted(maps.Keys(heads)) {
		if err := t.queue(heads[tenant].write(tenant)); err != nil {
			return err
		}
		if err := appendEntry(t, signer, audit.Entry{Kind: audit.Upgrade, Tenant: tenant}, nil); err != nil {
			return err
		}
	}
	return nil
}
