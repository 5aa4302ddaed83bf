"""A retrained model does not pass for the old one, and one that was only used does."""

import itertools
import pickle
import threading
from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import evalnb
from evalnb.errors import ConflictError, EvalnbWarning, collect_warnings

TEXTS = ["refund please", "late parcel", "refund now", "lost parcel"]
LABELS = ["billing", "shipping", "billing", "shipping"]
SWAPPED = LABELS[::-1]


@pytest.fixture
def ds(ws):
    return ws.create_dataset("d", [{"text": text} for text in [*TEXTS, "never seen"]])


def warnings_of_reuse(ws, earlier, candidate):
    with collect_warnings() as warnings:
        assert ws.run(earlier.data, candidate, reuse=earlier).usage().reused == 5
    return warnings


def predict(text, model):
    return str(model.predict([text])[0])


def dense(matrix):
    return matrix.toarray()


class Lowering(TransformerMixin, BaseEstimator):
    calls = 0

    def fit(self, texts, labels=None):
        return self

    def transform(self, texts):
        self.calls += 1
        return [text.lower() for text in texts]


def pipeline(*steps):
    return make_pipeline(TfidfVectorizer(stop_words="english"), *(steps or [LogisticRegression()]))


PIPELINES = {
    "linear": pipeline,
    "bayes": lambda: pipeline(MultinomialNB()),
    "descent": lambda: pipeline(SGDClassifier(random_state=0)),
    "vectors": lambda: pipeline(SVC()),
    "forest": lambda: pipeline(RandomForestClassifier(3, random_state=0)),
    "boosting": lambda: pipeline(
        FunctionTransformer(dense), HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1, random_state=0)
    ),
    "neighbours": lambda: pipeline(KNeighborsClassifier(1)),
    "a tree of neighbours": lambda: pipeline(FunctionTransformer(dense), KNeighborsClassifier(1, algorithm="kd_tree")),
    "a search": lambda: GridSearchCV(pipeline(), {"logisticregression__C": [1, 2]}, cv=2),
    "a step of one's own": lambda: make_pipeline(Lowering(), pipeline()),
}


@pytest.mark.slow
@pytest.mark.parametrize("make", PIPELINES.values(), ids=PIPELINES)
def test_an_estimator_is_the_same_until_it_learns_something_else(ws, ds, make):
    model = make().fit(TEXTS, LABELS)
    saved = pickle.dumps(model)
    earlier = ws.run(ds, partial(predict, model=model))
    assert earlier.usage().errors == 0
    for same in (model, pickle.loads(saved), make().fit(TEXTS, LABELS)):
        assert warnings_of_reuse(ws, earlier, partial(predict, model=same)) == []
    with pytest.raises(ConflictError, match="settings changed"):
        ws.run(ds, partial(predict, model=model.fit(TEXTS, SWAPPED)), reuse=earlier)


class Holding:
    def __init__(self, model):
        self.model, self.calls = model, 0

    def fit(self, texts, labels):
        self.model.fit(texts, labels)

    def __call__(self, text):
        self.calls += 1
        return predict(text, self.model)


class Building(Holding):
    def __init__(self):
        self.model = pipeline()
        self.calls = 0


class CallablePipeline(Pipeline):
    def __call__(self, text):
        return predict(text, self)


class Table:
    def __init__(self):
        self.table = {}
        self.calls = 0

    def fit(self, texts, labels):
        self.table = dict(zip(texts, labels, strict=True))

    def reset(self):
        self.calls = 0

    def __call__(self, text):
        self.calls += 1
        return self.table.get(text, "")


class Votes(Table):
    def __init__(self):
        self.votes = defaultdict(Counter)

    def fit(self, texts, labels):
        for text, label in zip(texts, labels, strict=True):
            self.votes[text][label] += 1

    def __call__(self, text):
        return max(self.votes[text], key=self.votes[text].get, default="")


@pytest.mark.parametrize(
    "make",
    [lambda: Holding(pipeline()), Building, lambda: CallablePipeline(pipeline().steps), Table, Votes],
    ids=["given", "built", "subclass", "table", "votes"],
)
def test_a_retrained_object_is_refused_and_one_that_counts_its_calls_is_not(ws, ds, make):
    (model := make()).fit(TEXTS, LABELS)
    earlier = ws.run(ds, model)
    assert warnings_of_reuse(ws, earlier, model) == []
    assert earlier.resume(model).status == "completed"
    model.fit(TEXTS, SWAPPED)
    with pytest.raises(ConflictError, match="settings changed"):
        ws.run(ds, model, reuse=earlier)
    with pytest.raises(ConflictError, match="settings changed"):
        earlier.resume(model)


class Memorising(Table):
    def __call__(self, text):
        return self.table.setdefault(text, "")


def test_a_table_that_both_training_and_calls_change_is_warned_of(ws, ds):
    (model := Memorising()).fit(TEXTS, LABELS)
    earlier = ws.run(ds, model)
    model.fit(TEXTS, SWAPPED)
    assert "'table', which changed" in warnings_of_reuse(ws, earlier, model)[0]


def test_a_log_that_a_method_can_clear_is_not_warned_of(ws, ds):
    class Chat:
        def __init__(self):
            self.history = []

        def reset(self, keep=0):
            self.history = self.history[:keep]

        def __call__(self, text):
            self.history.append(text)
            return text

    earlier = ws.run(ds, chat := Chat())
    assert warnings_of_reuse(ws, earlier, chat) == []


def test_a_table_that_is_set_from_outside_is_warned_of(ws, ds):
    class Rules:
        def __init__(self):
            self.rules = {"refund": "billing"}
            self.serial = itertools.count()
            self.lock = threading.Lock()

        def __call__(self, text):
            with self.lock:
                return next(self.serial), self.rules.get(text)

    earlier = ws.run(ds, model := Rules())
    assert warnings_of_reuse(ws, earlier, model) == []
    model.rules["parcel"] = "shipping"
    assert "'rules', which changed" in warnings_of_reuse(ws, earlier, model)[0]


GLOBAL = pipeline()


def by_global(text):
    return predict(text, GLOBAL)


def by_helper(text):
    return by_global(text)


def enclosing(model):
    return lambda text: predict(text, model)


@pytest.mark.parametrize("candidate", [by_global, by_helper, enclosing(GLOBAL)], ids=["global", "helper", "closure"])
def test_a_retrained_model_around_the_function_is_warned_of(ws, ds, candidate):
    GLOBAL.fit(TEXTS, LABELS)
    earlier = ws.run(ds, candidate)
    assert warnings_of_reuse(ws, earlier, candidate) == []
    GLOBAL.fit(TEXTS, SWAPPED)
    assert "which changed" in warnings_of_reuse(ws, earlier, candidate)[0]


def test_a_call_that_trains_its_model_can_be_resumed(ws, ds):
    def learning(text, model):
        return predict(text, model.fit([*TEXTS, text], [*LABELS, "other"]))

    exp = ws.run(ds, candidate := partial(learning, model=pipeline()))
    with pytest.warns(EvalnbWarning, match="'Pipeline', which changed"):
        assert exp.resume(candidate).status == "completed"


def searching(text, index):
    return text


def test_another_sparse_index_is_warned_of(ws, ds):
    old, twin, new = (partial(searching, index=sparse.csr_matrix(np.eye(3) * k)) for k in (1, 1, 2))
    earlier = ws.run(ds, old)
    assert warnings_of_reuse(ws, earlier, twin) == []
    assert "which changed" in warnings_of_reuse(ws, earlier, new)[0]


@pytest.mark.parametrize("kind", [pd.Index, pd.Categorical, pd.array])
def test_labels_from_pandas_are_no_unreadable_weights(ws, ds, kind):
    earlier = ws.run(ds, partial(searching, index=kind(LABELS)))
    assert warnings_of_reuse(ws, earlier, partial(searching, index=kind(LABELS))) == []


@pytest.mark.parametrize("function", [predict, evalnb.candidate(version=1)(predict)], ids=["plain", "versioned"])
def test_weights_that_cannot_be_read_are_warned_of(ws, ds, function):
    model = pipeline().fit(TEXTS, LABELS)
    model[-1].handle_ = threading.Lock()
    earlier = ws.run(ds, candidate := partial(function, model=model))
    assert "cannot read, so it may have been retrained" in warnings_of_reuse(ws, earlier, candidate)[0]


def test_a_version_stands_for_the_model(ws, ds):
    model = pipeline().fit(TEXTS, LABELS)
    earlier = ws.run(ds, candidate := evalnb.candidate(partial(predict, model=model), version=1))
    model.fit(TEXTS, SWAPPED)
    assert warnings_of_reuse(ws, earlier, candidate) == []
