"""One way to make a request with each client. Each returns the status, the headers and the body."""

import asyncio
import gzip
import http.client
import ssl
import urllib.error
import urllib.request
from contextlib import closing
from urllib.parse import urljoin, urlsplit

import aiohttp
import httpx
import httpx2
import requests
import urllib3

TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading the usual certificates takes longer than a test.


def with_httpx(library):
    def fetch(method, url, body=None, headers=None, proxy=None):
        with library.Client(verify=TLS, proxy=proxy, follow_redirects=True, trust_env=False) as client:
            response = client.request(method, url, content=body, headers=headers)
        return response.status_code, response.headers, response.content

    return fetch


def with_async_httpx(library):
    async def fetch(method, url, body=None, headers=None, proxy=None):
        options = {"verify": TLS, "proxy": proxy, "follow_redirects": True, "trust_env": False}
        async with library.AsyncClient(**options) as client:
            response = await client.request(method, url, content=body, headers=headers)
        return response.status_code, response.headers, response.content

    return lambda *args, **kwargs: asyncio.run(fetch(*args, **kwargs))


def with_requests(method, url, body=None, headers=None, proxy=None):
    with requests.Session() as session:
        session.trust_env = False
        proxies = proxy and {"http": proxy, "https": proxy}
        response = session.request(method, url, data=body, headers=headers, proxies=proxies)
    return response.status_code, response.headers, response.content


def with_urllib3(method, url, body=None, headers=None, proxy=None):
    with urllib3.ProxyManager(proxy) if proxy else urllib3.PoolManager() as pool:
        response = pool.request(method, url, body=body, headers=headers)
    return response.status, response.headers, response.data


def with_urllib(method, url, body=None, headers=None, proxy=None):
    proxies = urllib.request.ProxyHandler({"http": proxy, "https": proxy} if proxy else {})
    opener = urllib.request.build_opener(proxies, urllib.request.HTTPSHandler(context=TLS))
    try:
        response = opener.open(urllib.request.Request(url, body, headers or {}, method=method))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        content = response.read()
    is_packed = response.headers["content-encoding"] == "gzip"
    return response.status, response.headers, gzip.decompress(content) if is_packed else content


def with_http_client(method, url, body=None, headers=None, proxy=None):
    parts = urlsplit(url)
    target, address = url.partition(parts.netloc)[2] or "/", urlsplit(proxy or url).netloc
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(address, context=TLS)
        if proxy:
            connection.set_tunnel(parts.netloc)
    else:
        connection, target = http.client.HTTPConnection(address), url if proxy else target
    with closing(connection):
        connection.request(method, target, body, headers or {})
        with connection.getresponse() as response:
            content = response.read()
    if response.status == 302:
        return with_http_client("GET", urljoin(url, response.headers["location"]), proxy=proxy)
    is_packed = response.headers["content-encoding"] == "gzip"
    return response.status, response.headers, gzip.decompress(content) if is_packed else content


def with_aiohttp(method, url, body=None, headers=None, proxy=None):
    async def fetch():
        async with (
            aiohttp.ClientSession() as session,
            session.request(method, url, data=body, headers=headers, proxy=proxy) as response,
        ):
            return response.status, response.headers, await response.read()

    return asyncio.run(fetch())


CLIENTS = {
    "httpx": with_httpx(httpx),
    "httpx2": with_httpx(httpx2),
    "async httpx": with_async_httpx(httpx),
    "async httpx2": with_async_httpx(httpx2),
    "requests": with_requests,
    "urllib3": with_urllib3,
    "urllib": with_urllib,
    "http.client": with_http_client,
    "aiohttp": with_aiohttp,
}
