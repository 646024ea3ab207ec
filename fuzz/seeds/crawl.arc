filedesc://crawl.arc 192.0.2.1 20260131093000 text/plain 4
1 0

https://example.com/a 192.0.2.1 20260131093000 text/html 57
HTTP/1.0 200 OK
Content-Type: text/html

<title>A</title>
