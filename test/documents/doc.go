// Package documents tests previews and the text of documents, as the interpreter reads them in real sandboxes.
package documents
